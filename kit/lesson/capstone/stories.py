"""The settings in which a case can take place. They change its wording, and not its difficulty."""

from dataclasses import dataclass

Measurement = tuple[str, float, float]  # A column's name, its median, and its relative spread.
WEATHER: tuple[Measurement, ...] = (
    ("air_temperature", 15, 0.25),
    ("humidity", 55, 0.14),
    ("wind_speed", 12, 0.4),
)


@dataclass(frozen=True)
class Story:
    """The names and sentences of one setting.

    A `row` belongs to a `unit`, and is recorded by a member of `staff`. The `signals` are related
    to the target, and the `traits` describe the unit. The column `count` is strongly related to the
    target: it means either `count_before` or `count_after`, and only the first is available
    at prediction time.
    """

    row: str
    unit: str
    staff: str
    target: str
    outcome: str
    moment: str
    signals: tuple[Measurement, ...]
    traits: tuple[Measurement, ...]
    count: str
    count_before: str
    count_after: str
    scan: str


STORIES = (
    Story(
        row="inspection",
        unit="pump",
        staff="technician",
        target="failed",
        outcome="the water pump fails within a week of the inspection",
        moment="at the end of the inspection",
        signals=(("vibration", 4, 0.3), ("oil_heat", 60, 0.1), ("noise", 70, 0.05)),
        traits=(("depth", 40, 0.4), ("rated_power", 15, 0.4), ("pipe_length", 120, 0.5)),
        count="complaints",
        count_before="Complaints about the water supply in the week that ends with the inspection",
        count_after="Complaints about the water supply in the week that starts with the inspection",
        scan="an infrared spectrum of the pump's oil",
    ),
    Story(
        row="shipment",
        unit="orchard",
        staff="packer",
        target="rejected",
        outcome="the buyer rejects the shipment of fruit when it arrives, within a week",
        moment="when the shipment leaves the orchard",
        signals=(("softness", 5, 0.2), ("sugar", 12, 0.1), ("ethylene", 3, 0.4)),
        traits=(("altitude", 300, 0.5), ("hectares", 20, 0.5), ("tree_height", 4, 0.2)),
        count="bruised",
        count_before="Bruised fruit in a sample of 50, counted while the lorry is loaded",
        count_after="Bruised fruit in a sample of 50, counted while the lorry is unloaded",
        scan="an infrared scan of the fruit",
    ),
    Story(
        row="visit",
        unit="patient",
        staff="nurse",
        target="admitted",
        outcome="the patient is admitted to hospital within a week of a visit to an asthma clinic",
        moment="at the end of the visit",
        signals=(("pulse", 80, 0.12), ("breathing_rate", 18, 0.15), ("exhaled_no", 30, 0.4)),
        traits=(("height", 170, 0.05), ("birth_weight", 3.4, 0.15), ("km_to_clinic", 8, 0.6)),
        count="bad_nights",
        count_before="Awakenings with symptoms, from a diary that is handed in at the visit",
        count_after="Awakenings with symptoms, from a diary that is handed out at the visit",
        scan="a chemical analysis of the patient's breath",
    ),
)
