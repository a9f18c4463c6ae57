// Every test, in one process.

import "./values.mjs";
import "./session.mjs";
import "./lifetime.mjs";
import "./docs.mjs";
