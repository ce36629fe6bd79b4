from ._annotator import AtomAnnotator as AtomAnnotator
from ._cohort import CohortExplorer as CohortExplorer
from ._transport import TransportExplorer as TransportExplorer
