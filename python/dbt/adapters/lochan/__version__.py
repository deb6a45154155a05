"""dbt reads an adapter's version from this module."""

import lochan

version = lochan.__version__
