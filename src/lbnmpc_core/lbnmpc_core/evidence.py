"""What counts as proof, for the learner and the bridge alike."""

import math

STRONG = math.log(150)
"""The log Bayes factor that Kass and Raftery (1995) call very strong evidence."""
