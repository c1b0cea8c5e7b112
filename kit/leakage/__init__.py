"""An audit of a table for leakage, and the price of a leak (KDD report, section 2)."""

from kit.leakage.findings import Finding
from kit.leakage.price import Price, price_of_leak
from kit.leakage.results import Audit, Check
from kit.leakage.run import audit

__all__ = ["Audit", "Check", "Finding", "Price", "audit", "price_of_leak"]
