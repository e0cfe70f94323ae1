module

public import Surety.Jit.Assemble
public import Surety.Jit.FromBpf
public import Surety.Jit.FromInetDiag
public import Surety.Jit.Ranges

/-! The JIT for any target: check, lower, assemble. -/

@[expose] public section

namespace Surety.Jit

/-- Compiles classic BPF, or says why Linux would reject it. -/
def compileBpf (target : Target) (options : Options) (kind : Bpf.Kind) (program : Bpf.Program) :
    Except Bpf.Rejection Output :=
  (Bpf.check kind program).map fun _ =>
    let blind := options.blinding.isSome
    assemble target options <|
      FromBpf.lower target.backend.pairs blind kind (Ranges.tune blind program)

/-- Compiles INET_DIAG bytecode, in the target's byte order, or says why Linux would reject it even
from an administrator. -/
def compileInetDiag (target : Target) (options : Options) (bytes : ByteArray) :
    Except InetDiag.Rejection Output :=
  let order := target.machine.byteOrder
  (InetDiag.audit order true bytes).map fun _ =>
    assemble target options (FromInetDiag.lower order options.blinding.isSome bytes)

end Surety.Jit
