from .comparison import distributions as distributions
from .comparison import true_against_found as true_against_found
from .flows import sankey as sankey
from .geometry import lemma as lemma
from .study import rows_curve as rows_curve
from .study import study_curve as study_curve
