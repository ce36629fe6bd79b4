from ._images import read_images as read_images
from ._read_fcs import read_fcs as read_fcs
from ._samples import read_samples as read_samples
from ._steinbock import read_steinbock as read_steinbock
from ._write_csv import write_csv as write_csv
from ._write_fcs import write_fcs as write_fcs
