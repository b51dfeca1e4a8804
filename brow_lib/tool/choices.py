"""The words that the commands' options take."""

RECIPES = ("wholeface", "valstar2006", "cohn2004")  # the first is the default
ACTIONS_RECIPE = "actions"  # it learns the actions' calibrations, where the others learn a verdict
CORPORA = ("pedfe", "mmi", "ck", "disfa", "uva-nemo")
EVERYONE = "all"  # in place of a face's number
AUTOMATIC_NEUTRAL = "auto"  # in place of a neutral time that an earlier run gave
SHIPPED = "shipped"  # in place of a model or calibrations that an earlier run gave
