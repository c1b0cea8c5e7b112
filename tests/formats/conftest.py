collect_ignore_glob = ["*-1"]  # the samples, among which are scripts
