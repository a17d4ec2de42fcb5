from .comparison import distributions as distributions
from .comparison import true_against_found as true_against_found
from .flows import sankey as sankey
from .geometry import lemma as lemma
