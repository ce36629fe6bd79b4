"""The napari plugin. Qt is imported only when a viewer or a widget is opened."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
