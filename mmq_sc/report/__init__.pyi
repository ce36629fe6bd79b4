from ._page import write as write
