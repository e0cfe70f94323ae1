module

public import Surety.Jit.Arm.Backend
public import Surety.Jit.Arm64.Backend
public import Surety.Jit.Decode
public import Surety.Jit.Fused
public import Surety.Jit.Ppc.Backend
public import Surety.Jit.X86.Emit

/-! The JIT's entry point: from a filter's bytes to machine code. -/

@[expose] public section

namespace Surety.Jit

/-- The architectures that have a back end. -/
inductive Architecture
  /-- x86-64 -/ | x86_64
  /-- arm64, signing return addresses or not. -/ | aarch64 (signs : Bool)
  /-- i386, with the calling convention of Linux's kernel or else of user space. -/
  | x86 (kernel : Bool)
  /-- ARMv7, with a divide instruction or not. -/ | arm (divides : Bool)
  /-- 32-bit, big-endian PowerPC. -/ | ppc

/-- The architecture's specification and emitters. -/
def Architecture.target : Architecture → Target
  | .x86_64 => X86.target .amd64
  | .aarch64 signs => Arm64.target signs
  | .x86 kernel => X86.target (if kernel then .regparm else .cdecl)
  | .arm divides => Arm.target divides
  | .ppc => Ppc.target

/-- The order of a number's bytes. -/
abbrev Architecture.byteOrder (architecture : Architecture) : ByteOrder :=
  architecture.target.machine.byteOrder

/-- How many more bytes of stack a filter may take than on x86-64. -/
def Architecture.overhead : Architecture → Nat
  | .x86_64 | .aarch64 _ | .arm _ => 0
  | .x86 _ | .ppc => 16

/-- What a filter is written in. -/
inductive Language
  /-- Classic BPF, as little-endian `struct sock_filter` records. -/ | bpf (kind : Bpf.Kind)
  /-- INET_DIAG bytecode, in the architecture's byte order. -/ | inetDiag

/-- Why there is no code. -/
inductive Refusal
  /-- The bytes are not classic BPF. -/ | undecodable (error : Bpf.DecodeError)
  /-- Linux's checker rejects the filter. -/ | bpf (rejection : Bpf.Rejection)
  /-- Linux's audit rejects the bytecode. -/ | inetDiag (rejection : InetDiag.Rejection)

/-- Compiles a filter. For classic BPF, the output has a block for the clearing of registers, then
one for each instruction. For INET_DIAG it has one for every four bytes, then one for accepting and
one for rejecting. -/
def compile (language : Language) (architecture : Architecture) (options : Options)
    (bytes : ByteArray) : Except Refusal Output :=
  match language with
  | .bpf kind => do
    let program ← (decode bytes).mapError .undecodable
    (compileBpf architecture.target options kind program).mapError .bpf
  | .inetDiag => (compileInetDiag architecture.target options bytes).mapError .inetDiag

/-- The code alone, which takes less time. -/
def compileCode (language : Language) (architecture : Architecture) (options : Options)
    (bytes : ByteArray) : Except Refusal Native.Code :=
  (compile language architecture options bytes).map (·.code)

/-- `compileCode` as it runs. -/
def fusedCompileCode (language : Language) (architecture : Architecture) (options : Options)
    (bytes : ByteArray) : Except Refusal Native.Code :=
  match language with
  | .bpf kind => do
    let program ← (decode bytes).mapError .undecodable
    (bpfCode architecture.target options kind program).mapError .bpf
  | .inetDiag => (compile .inetDiag architecture options bytes).map (·.code)

@[csimp] theorem compileCode_eq_fusedCompileCode : @compileCode = @fusedCompileCode := by
  funext language architecture options bytes
  cases language with
  | inetDiag => rfl
  | bpf kind =>
    simp only [compileCode, fusedCompileCode, compile, bpfCode]
    cases decode bytes with
    | error => rfl
    | ok program =>
      simp only [Except.mapError, bind, Except.bind]
      cases compileBpf architecture.target options kind program <;> rfl

/-- The code's bytes, for a loader to patch: the jump to link `n` starts at
`code.head.size + n * machine.jumpSize`, and here it goes to the instruction after itself. -/
def unlinked (machine : Machine) (code : Native.Code) : ByteArray :=
  code.head ++ (code.links.flatMap fun _ => machine.jump (.ofNat machine.jumpSize)).toByteArray ++
    code.tail

end Surety.Jit
