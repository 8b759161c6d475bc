"""What every part agrees on: data, options, results, errors and workers.

Declarations (`analysis`, `options`, `catalog`, one module for each service) import no numerical
library. Import from the module that defines a name.
"""
