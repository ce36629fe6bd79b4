from ._cohorts import concat as concat
from ._cohorts import subset_atoms as subset_atoms
from ._gates import drop_nonfinite as drop_nonfinite
from ._gates import gate as gate
from ._transforms import arcsinh as arcsinh
from ._transforms import logicle as logicle
from ._transforms import scale as scale
