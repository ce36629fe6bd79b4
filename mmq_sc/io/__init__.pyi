from ._samples import read_samples as read_samples
from ._read_fcs import read_fcs as read_fcs
from ._write_fcs import write_fcs as write_fcs
from ._write_csv import write_csv as write_csv
from ._images import read_images as read_images
from ._steinbock import read_steinbock as read_steinbock
