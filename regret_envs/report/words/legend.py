"""The name and colour of each line and share, the same in the figures and the page."""

# Okabe and Ito's colours, which stay apart under colour blindness. Dashes tell the lines apart too.
SERIES = {
    "regret": ("one-step regret", "#000000", ()),
    "lookahead_regret": ("lookahead regret", "#D55E00", (1, 1.5)),
    "tight_bound": ("tight bound", "#56B4E9", (4, 2)),
    "bound": ("bound", "#0072B2", ()),
    "prediction_error": ("prediction error", "#E69F00", ()),
    "policy_error": ("policy error", "#009E73", (4, 2)),
    "policy_mismatch": ("policy mismatch", "#CC79A7", (1, 1.5)),
}
SOURCES = {
    "belief": ("belief", "#E69F00"),
    "action": ("action", "#0072B2"),
    "short_sightedness": ("short-sightedness", "#009E73"),
    "unknown": ("unknown", "#BBBBBB"),
}
