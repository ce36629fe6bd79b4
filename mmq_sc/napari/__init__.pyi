from ._view import view as view
