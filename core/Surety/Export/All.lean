module

import Surety.Export.Claim
import Surety.Export.Compile
import Surety.Export.Diff
import Surety.Export.Elaborate
import Surety.Export.Filter
import Surety.Export.Hive
import Surety.Export.InetDiag
import Surety.Export.Jit
import Surety.Export.Libseccomp
import Surety.Export.Sat

/-!
The core's one entry point. What ships is the code that it reaches. Its imports hold definitions
only, so that building the binary does not wait for the proofs.
-/

namespace Surety.Export

/-- Each service, by the name with which its requests start. -/
def services : List (ByteArray × Reader ByteArray) :=
  List.map (fun (name, service) => (String.toUTF8 name, service)) [
    ("elaborate", elaborateLayers), ("narrow", narrowCondition), ("runs", actionRuns),
    ("compile", compilePolicy), ("weigh", weighPolicy), ("decide", decide), ("abis", listAbis),
    ("code", actionCode), ("context", compileContext),
    ("decode", decodeEach), ("check", checkBytes), ("run", runOnInputs), ("cache-allows", cached),
    ("jit", jit), ("outline", outline), ("link", link), ("hive-check", checkIsolated),
    ("diag-audit", auditBytecode), ("diag-decode", decodeBytecode), ("diag-run", runBytecode),
    ("diff", diffSides), ("diff-on-calls", diffOnCalls), ("settle", settleSides),
    ("claim", testClaim), ("claim-stacks", claimStacks),
    ("sat-clauses", satClauses), ("sat-refutes", satRefutes), ("sat-confirm", satConfirm)]

/-- Replies to a request that its service reads to the end. No other reply is empty. -/
@[export surety_serve]
public def serve (request : ByteArray) : ByteArray :=
  let dispatch : Reader ByteArray := do
    let service ← services.lookup (← Reader.bytes)
    service
  match dispatch request 0 with
  | some (reply, consumed) => if consumed == request.size then reply else .empty
  | none => .empty

end Surety.Export
