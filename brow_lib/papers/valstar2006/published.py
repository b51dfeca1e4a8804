"""Section 7: the paper's own figures."""

# By AU and phase: how many parameters Gentle Boost kept, and the most informative.
TABLE_1 = {
    ("AU1", "onset"): (7, ("mp3(S3,y)", "mp7(S4,x)", "mp1(S1,x)")),
    ("AU1", "apex"): (6, ("mp1(S1,x)", "mp8(S3,y)", "mp3(S2,y)")),
    ("AU1", "offset"): (11, ("mp3(S3,y)", "mp11(d)", "mp1(S1,x)")),
    ("AU2", "onset"): (3, ("mp1(S1,x)", "mp2(S4,x)", "mp9(S3,x)")),
    ("AU2", "apex"): (2, ("mp2(S4,x)", "mp11(d)")),
    ("AU2", "offset"): (13, ("mp1(S1,x)", "mp3(S3,y)", "mp9(S3,x)")),
    ("AU4", "onset"): (1, ("mp1(S3,y)",)),
    ("AU4", "apex"): (14, ("mp1(S1,x)", "mp2(S3,y)", "mp11(d)")),
    ("AU4", "offset"): (14, ("mp1(S3,y)", "mp11(d)", "mp1(S4,x)")),
}
# The share of onsets, apexes and offsets that were classified correctly.
TABLE_2 = {"AU1": (0.797, 0.703, 0.843), "AU2": (0.833, 0.532, 0.863), "AU4": (0.751, 0.694, 0.789)}
# The paper began with 262 clips (section 6). The last two figures are worked out from its counts.
TABLE_3 = {
    "classification_rate": 0.908,
    "recall": 0.829,
    "precision": 0.921,
    "total_spontaneous": 70,
    "correct_spontaneous": 58,
    "total_deliberate": 114,
    "correct_deliberate": 109,
    "n": 262,
    "coverage": (70 + 114) / 262,
    "balanced_accuracy": (58 / 70 + 109 / 114) / 2,
}
PLAIN_VOTE_RATE = 0.87
SEGMENT_RATE = 0.756  # over all nine kinds
CORRECTLY_CODED = {"posed": 119 / 123, "spontaneous": 70 / 139}  # the share of clips whose AUs its detector got right
