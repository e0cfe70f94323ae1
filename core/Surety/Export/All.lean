module

import Surety.Export.Compile
import Surety.Export.Diff
import Surety.Export.Elaborate
import Surety.Export.Filter
import Surety.Export.InetDiag
import Surety.Export.Jit

/-!
The root of what is linked into Rust: this module and all that it imports. They hold definitions
only, so that building the binary does not wait for the proofs.
-/
