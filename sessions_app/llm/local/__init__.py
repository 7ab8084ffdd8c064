"""The built-in model. A `model` here is the name that follows `local:`.

The app imports `catalogue`, `install` and `server`. The heavy libraries load only in two child
processes, `installer` and `llama`.
"""
