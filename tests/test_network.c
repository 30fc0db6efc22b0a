#include "tests/suite.h"
