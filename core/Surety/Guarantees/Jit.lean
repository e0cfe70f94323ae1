module

public import Surety.Bpf.EncodeProof
public import Surety.Bpf.RandomProof
public import Surety.Compile.PipelineProof
public import Surety.JitProof

/-!
# From filter to machine code

For x86-64, arm64, i386, ARMv7 and PowerPC, under each of their calling conventions, and for every
choice of options. `host.Calls code entry` says that the code is loaded, anywhere, and has just been
called with only `code.stack` bytes of stack writable.
`host.Gets code entry value` says that it then returns `value` without a fault, in no more steps
than it has bytes, with callee-saved registers and all other memory as they were. No step writes
below the stack pointer or changes a reserved register.

`host.PassesInput entry program input` says that the context holds the input. For a packet it adds
that the callback answers the loads that `program` makes. It need answer no others, and its answer
for `random` may differ at each draw.
-/

public section

namespace Surety

open Bpf Compile Native

variable {policy : Policy} {frequencies : List Frequency} {bytes : ByteArray}

variable {architecture : Jit.Architecture} {options : Jit.Options} {output : Jit.Output}
  {kind : Kind} {program : Program}

/-- The JIT compiles whatever classic filter Linux's checker accepts. -/
theorem accepted_filter_jits (decodes : decode bytes = .ok program)
    (accepted : check kind program = .ok ()) :
    ∃ output, Jit.compile (.bpf kind) architecture options bytes = .ok output :=
  Jit.bpf_compiles architecture options decodes accepted

/-- The machine code returns what the filter does (Lemma 4), so it ends (Theorem 5). -/
theorem native_filter_returns_result {input : Input} {host : Host architecture.target.machine}
    {entry} (decodes : decode bytes = .ok program)
    (compiled : Jit.compile (.bpf input.kind) architecture options bytes = .ok output)
    (calls : host.Calls output.code entry) (passes : host.PassesInput entry program input) :
    ∃ result, run input program = .ok result ∧ host.Gets output.code entry result :=
  Jit.bpf_code_returns_result decodes compiled calls passes

/-- Its stack is bounded (Theorem 6), and its size, which bounds its steps, is linear. The
overhead is 16 bytes on i386 and PowerPC, and nothing on the others. -/
theorem native_filter_is_bounded (decodes : decode bytes = .ok program)
    (compiled : Jit.compile (.bpf kind) architecture options bytes = .ok output) :
    output.code.stack ≤ (if kind = .socket then 96 else 64) + architecture.overhead ∧
      output.code.size architecture.target.machine ≤ 768 * program.length + 992 :=
  Jit.bpf_code_is_bounded decodes compiled

/-- The hypotheses on how it is called can be met, for every filter and input. -/
theorem native_filter_can_be_called (decodes : decode bytes = .ok program)
    (compiled : Jit.compile (.bpf kind) architecture options bytes = .ok output) (input : Input) :
    ∃ (host : Host architecture.target.machine) (entry : _),
      host.Calls output.code entry ∧ host.PassesInput entry program input :=
  Jit.bpf_code_can_be_called decodes compiled input

/-- Each draw of `random` is fresh: where the generator gives any `numbers` in turn, the code
of a filter that draws twice with the same A and X returns the second less the first. -/
theorem native_filter_draws_afresh {packet : Packet} {numbers : Nat → UInt32}
    {host : Host architecture.target.machine} {entry}
    (generates : ∀ draws a x, packet.ancillary draws ancillaryRandom a x = some (numbers draws))
    (compiled : Jit.compile (.bpf .socket) architecture options (encode drawTwice) = .ok output)
    (calls : host.Calls output.code entry)
    (passes : host.PassesInput entry drawTwice (.packet packet)) :
    host.Gets output.code entry (numbers 1 - numbers 0) := by
  obtain ⟨result, runs, gets⟩ :=
    Jit.bpf_code_returns_result (input := .packet packet) (decode_encode _) compiled calls passes
  cases runs.symm.trans (run_drawTwice generates)
  exact gets

/-- The JIT compiles whatever INET_DIAG bytecode Linux's audit accepts. -/
theorem accepted_bytecode_jits {netAdmin : Bool}
    (accepted : InetDiag.audit architecture.byteOrder netAdmin bytes = .ok ()) :
    ∃ output, Jit.compile .inetDiag architecture options bytes = .ok output :=
  Jit.inetDiag_compiles architecture options accepted

/-- The machine code returns the bytecode's verdict, as 1 or 0. -/
theorem native_bytecode_returns_verdict {socket : InetDiag.Socket}
    {host : Host architecture.target.machine} {entry}
    (compiled : Jit.compile .inetDiag architecture options bytes = .ok output)
    (calls : host.Calls output.code entry)
    (passes : PassesWords entry (socket.words architecture.byteOrder)) :
    ∃ verdict, InetDiag.run architecture.byteOrder bytes socket = some verdict ∧
      host.Gets output.code entry verdict.toUInt32 :=
  Jit.inetDiag_code_returns_verdict compiled calls passes

/-- It takes no stack but the overhead, and its size, which bounds its steps, is linear. -/
theorem native_bytecode_is_bounded
    (compiled : Jit.compile .inetDiag architecture options bytes = .ok output) :
    output.code.stack = architecture.overhead ∧
      output.code.size architecture.target.machine ≤ 496 * bytes.size + 4192 :=
  Jit.inetDiag_code_is_bounded compiled

/-- The hypotheses on how it is called can be met, for all bytecode and every socket. -/
theorem native_bytecode_can_be_called
    (compiled : Jit.compile .inetDiag architecture options bytes = .ok output)
    (socket : InetDiag.Socket) :
    ∃ (host : Host architecture.target.machine) (entry : _),
      host.Calls output.code entry ∧ PassesWords entry (socket.words architecture.byteOrder) :=
  Jit.inetDiag_code_can_be_called compiled socket

/-- The code starts with a landing pad and ends at the return thunk, if asked to. Only a socket
filter is linked to the callback. -/
theorem native_code_follows_options {language : Jit.Language}
    (compiled : Jit.compile language architecture options bytes = .ok output) :
    output.code.padded = options.landingPad ∧
      (options.landingPad →
        architecture.target.machine.landingPad <+: output.code.head.data.toList) ∧
      (.returnThunk ∈ output.code.links ↔ options.returnThunk) ∧
      (.callback ∈ output.code.links ↔ language = .bpf .socket) :=
  Jit.code_follows_options compiled

/-- The bytes that a loader is given are the code that these theorems speak of, with each jump to a
symbol going to the instruction after itself. -/
theorem unlinked_is_image (machine : Machine) (code : Code) :
    (Jit.unlinked machine code).data.toList =
      code.image machine (code.links.map fun _ => .ofNat machine.jumpSize) :=
  Jit.toList_unlinked machine code

/-- With blinding, filters that differ only in their constants and offsets share one skeleton of
code. Each of its holes holds a constant xor a key from the seed, and then that key. -/
theorem blinded_filter_hides_constants (shape : Program) :
    ∃ skeleton : Jit.Skeleton, ∀ bytes program seed output,
      decode bytes = .ok program → program.map Jit.FromBpf.shapeOf = shape →
      Jit.compile (.bpf kind) architecture { options with blinding := some seed } bytes =
        .ok output →
      skeleton.Filled architecture.target.backend
        (fun n => (program[n]?.map Jit.FromBpf.constantOf).getD 0) seed output.code :=
  (Jit.compileBpf_blinded architecture.target options kind shape).imp
    fun _ filled _ program seed output decodes same compiled =>
      filled program seed output same ((Jit.compile_bpf decodes).1 compiled)

/-- Likewise for the ports, addresses, marks and IDs of INET_DIAG bytecode. -/
theorem blinded_bytecode_hides_constants (shape : List (Option InetDiag.Operation)) :
    ∃ skeleton : Jit.Skeleton, ∀ bytes seed output,
      Jit.FromInetDiag.shapeOf architecture.byteOrder bytes = shape →
      Jit.compile .inetDiag architecture { options with blinding := some seed } bytes =
        .ok output →
      skeleton.Filled architecture.target.backend
        (Jit.FromInetDiag.lower architecture.byteOrder true bytes).secret seed output.code :=
  (Jit.compileInetDiag_blinded architecture.target options shape).imp
    fun _ filled bytes seed output same compiled =>
      filled bytes seed output same (Jit.compile_inetDiag.1 compiled)

/-- Under any seed, each constant has a key of its own. -/
theorem blinding_keys_differ {seed : UInt64} {first second : Nat}
    (small : first < 2 ^ 32 ∧ second < 2 ^ 32) (same : Jit.key seed first = Jit.key seed second) :
    first = second :=
  Jit.key_injective small same

/-- A uniformly random seed makes each constant's key uniformly random: of the 2⁶⁴ seeds, exactly
2³² give the key any one of its 2³² values. -/
theorem blinding_key_is_uniform (index : Nat) (value : UInt32) :
    (List.range (2 ^ 64)).countP (fun seed => Jit.key (.ofNat seed) index = value) = 2 ^ 32 :=
  Jit.key_uniform index value

/-! ## From policy to machine code -/

/-- The JIT compiles every compiled policy, and on every call the machine code returns the policy's
verdict (Theorem 1). -/
theorem native_code_enforces_policy (compiled : compile policy frequencies = .ok bytes) :
    ∃ output, Jit.compile (.bpf .seccomp) architecture options bytes = .ok output ∧
      ∀ (host : Host architecture.target.machine) entry (call : Call),
        host.Calls output.code entry → PassesCall entry call →
        host.Gets output.code entry (policy.verdict call).code := by
  obtain ⟨program, rfl, accepted, returns⟩ := compile_sound compiled
  obtain ⟨output, jitted⟩ := Jit.bpf_compiles architecture options (decode_encode program) accepted
  refine ⟨output, jitted, fun host entry call calls passes => ?_⟩
  obtain ⟨result, runs, gets⟩ :=
    Jit.bpf_code_returns_result (input := .call call) (decode_encode program) jitted calls passes
  cases runs.symm.trans (returns _ _ (lower_verdict policy call)).run
  exact gets

end Surety
