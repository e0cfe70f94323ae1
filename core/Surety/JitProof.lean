module

public import Surety.Jit
public import Surety.Jit.Arm.BackendProof
public import Surety.Jit.Arm64.BackendProof
public import Surety.Jit.BlindProof
public import Surety.Jit.CallableProof
public import Surety.Jit.DecodeProof
public import Surety.Jit.KeyProof
public import Surety.Jit.Ppc.BackendProof
public import Surety.Jit.X86.ContractProof

/-! The JIT's theorems at its entry point, for every architecture and all options. -/

public section

namespace Surety.Jit

open Native

/-- Every back end keeps the contract. -/
theorem Architecture.proved : ∀ architecture : Architecture, architecture.target.Proved
  | .x86_64 => ⟨_, X86.contract _⟩
  | .x86 _ => ⟨_, X86.contract _⟩
  | .aarch64 signs => ⟨_, Arm64.contract signs⟩
  | .arm divides => ⟨_, Arm.contract divides⟩
  | .ppc => ⟨_, Ppc.contract⟩

theorem Architecture.callable : ∀ architecture : Architecture, Callable architecture.target.machine
  | .x86_64 | .x86 _ => callable_x86 _
  | .aarch64 _ => callable_arm64
  | .arm _ => callable_arm _
  | .ppc => callable_ppc

theorem Architecture.overhead_eq (architecture : Architecture) :
    architecture.target.machine.overhead = architecture.overhead := by
  rcases architecture with _ | _ | (_ | _) | _ | _ <;> rfl

variable {architecture : Architecture} {options : Options} {bytes : ByteArray} {output : Output}
  {kind : Bpf.Kind} {program : Bpf.Program}

theorem compile_bpf (decodes : Bpf.decode bytes = .ok program) :
    compile (.bpf kind) architecture options bytes = .ok output ↔
      compileBpf architecture.target options kind program = .ok output := by
  simp only [compile, decode_eq, decodes, Except.mapError, bind, Except.bind]
  split <;> simp [*]

theorem compile_inetDiag : compile .inetDiag architecture options bytes = .ok output ↔
    compileInetDiag architecture.target options bytes = .ok output := by
  simp only [compile, Except.mapError]
  split <;> simp [*]

/-- The JIT compiles whatever classic filter Linux accepts. -/
theorem bpf_compiles (architecture options) (decodes : Bpf.decode bytes = .ok program)
    (accepted : Bpf.check kind program = .ok ()) :
    ∃ output, compile (.bpf kind) architecture options bytes = .ok output := by
  simpa only [compile_bpf decodes] using (compileBpf_succeeds ..).mpr accepted

/-- It compiles nothing else. -/
theorem bpf_compiled_is_accepted
    (compiled : compile (.bpf kind) architecture options bytes = .ok output) :
    ∃ program, Bpf.decode bytes = .ok program ∧ Bpf.check kind program = .ok () := by
  cases decodes : Bpf.decode bytes
  · simp [compile, decodes, Except.mapError, bind, Except.bind] at compiled
  · exact ⟨_, rfl, (compileBpf_ok ((compile_bpf decodes).mp compiled)).1⟩

/-- Loaded anywhere and called on any input of its kind, the code returns what the filter does. -/
theorem bpf_code_returns_result {input : Bpf.Input} {host : Host architecture.target.machine}
    {entry} (decodes : Bpf.decode bytes = .ok program)
    (compiled : compile (.bpf input.kind) architecture options bytes = .ok output)
    (calls : host.Calls output.code entry) (passes : host.PassesInput entry program input) :
    ∃ result, Bpf.run input program = .ok result ∧ host.Gets output.code entry result :=
  compileBpf_correct architecture.proved ((compile_bpf decodes).mp compiled) calls passes

/-- Its stack is bounded, and its size, which bounds its steps, is linear in the filter's. -/
theorem bpf_code_is_bounded (decodes : Bpf.decode bytes = .ok program)
    (compiled : compile (.bpf kind) architecture options bytes = .ok output) :
    output.code.stack ≤ (if kind = .socket then 96 else 64) + architecture.overhead ∧
      output.code.size architecture.target.machine ≤ 768 * program.length + 992 :=
  have compiled := (compile_bpf decodes).mp compiled
  ⟨architecture.overhead_eq ▸ compileBpf_stack compiled,
    compileBpf_size architecture.proved compiled⟩

/-- For every compiled filter and every input, some state meets those hypotheses. -/
theorem bpf_code_can_be_called (decodes : Bpf.decode bytes = .ok program)
    (compiled : compile (.bpf kind) architecture options bytes = .ok output) (input : Bpf.Input) :
    ∃ (host : Host architecture.target.machine) (entry : _),
      host.Calls output.code entry ∧ host.PassesInput entry program input := by
  have loadable := compileBpf_loadable architecture.proved ((compile_bpf decodes).mp compiled)
  obtain ⟨_, contract⟩ := architecture.proved
  cases input with
  | call call =>
    obtain ⟨_, entry, calls, passes, -⟩ :=
      Witness.call contract.sizes architecture.callable loadable (fun _ => id)
        ((List.ofFn call.word).flatMap fun word => Machine.bytes _ word.toNat 4) [] (by simp)
    exact ⟨_, entry, calls, passes⟩
  | packet packet =>
    obtain ⟨host, entry, _, calls, passes⟩ := Witness.packet contract.sizes architecture.callable
      loadable program packet (linear := min packet.bytes.size 0x80000000) (by omega)
    exact ⟨host, entry, calls, _, _, passes⟩

/-- The JIT compiles whatever INET_DIAG bytecode Linux accepts. -/
theorem inetDiag_compiles {netAdmin} (architecture : Architecture) (options)
    (accepted : InetDiag.audit architecture.byteOrder netAdmin bytes = .ok ()) :
    ∃ output, compile .inetDiag architecture options bytes = .ok output := by
  simpa only [compile_inetDiag] using compileInetDiag_succeeds _ _ accepted

/-- Accepted bytecode gives a verdict on every socket. -/
theorem inetDiag_never_faults {order netAdmin}
    (accepted : InetDiag.audit order netAdmin bytes = .ok ())
    (socket : InetDiag.Socket) : ∃ verdict, InetDiag.run order bytes socket = some verdict :=
  (FromInetDiag.run_reachable false socket accepted
    ⟨rfl, Nat.zero_le _, InetDiag.yesChain_start⟩).imp fun _ => And.left

/-- Loaded anywhere and called on any socket, the code returns the bytecode's verdict, as 1 or 0. -/
theorem inetDiag_code_returns_verdict {socket : InetDiag.Socket}
    {host : Host architecture.target.machine} {entry}
    (compiled : compile .inetDiag architecture options bytes = .ok output)
    (calls : host.Calls output.code entry)
    (passes : PassesWords entry (socket.words architecture.byteOrder)) :
    ∃ verdict, InetDiag.run architecture.byteOrder bytes socket = some verdict ∧
      host.Gets output.code entry verdict.toUInt32 :=
  compileInetDiag_correct architecture.proved (compile_inetDiag.mp compiled) calls passes

/-- It takes no stack but the overhead, and its size, which bounds its steps, is linear. -/
theorem inetDiag_code_is_bounded
    (compiled : compile .inetDiag architecture options bytes = .ok output) :
    output.code.stack = architecture.overhead ∧
      output.code.size architecture.target.machine ≤ 496 * bytes.size + 4192 :=
  have compiled := compile_inetDiag.mp compiled
  ⟨architecture.overhead_eq ▸ compileInetDiag_stack compiled,
    compileInetDiag_size architecture.proved compiled⟩

/-- For all compiled bytecode and every socket, some state meets those hypotheses. -/
theorem inetDiag_code_can_be_called
    (compiled : compile .inetDiag architecture options bytes = .ok output)
    (socket : InetDiag.Socket) :
    ∃ (host : Host architecture.target.machine) (entry : _),
      host.Calls output.code entry ∧ PassesWords entry (socket.words architecture.byteOrder) := by
  obtain ⟨_, contract⟩ := architecture.proved
  obtain ⟨_, entry, calls, passes, -⟩ := Witness.call contract.sizes architecture.callable
    (compileInetDiag_loadable architecture.proved (compile_inetDiag.mp compiled)) (fun _ => id)
    ((socket.words architecture.byteOrder).flatMap fun word => Machine.bytes _ word.toNat 4) []
    (by cases architecture.byteOrder <;> simp [InetDiag.Socket.words, ByteOrder.arrange])
  exact ⟨_, entry, calls, passes⟩

/-- The code follows the options: it starts with a landing pad, and ends at the thunk, if asked to.
Only a socket filter is linked to the callback. -/
theorem code_follows_options {language}
    (compiled : compile language architecture options bytes = .ok output) :
    output.code.padded = options.landingPad ∧
      (options.landingPad →
        architecture.target.machine.landingPad <+: output.code.head.data.toList) ∧
      (.returnThunk ∈ output.code.links ↔ options.returnThunk) ∧
      (.callback ∈ output.code.links ↔ language = .bpf .socket) := by
  cases language with
  | bpf kind =>
    obtain ⟨program, decodes, -⟩ := bpf_compiled_is_accepted compiled
    obtain ⟨-, -, rfl⟩ := compileBpf_ok ((compile_bpf decodes).mp compiled)
    simpa [FromBpf.lower] using assemble_conventions architecture.target options
      (FromBpf.lower architecture.target.backend.pairs options.blinding.isSome kind
        (Ranges.tune options.blinding.isSome program))
  | inetDiag =>
    obtain ⟨-, rfl⟩ := compileInetDiag_ok (compile_inetDiag.mp compiled)
    simpa [FromInetDiag.lower] using assemble_conventions architecture.target options
      (FromInetDiag.lower architecture.byteOrder options.blinding.isSome bytes)

/-- The bytes that `unlinked` gives are the code, with each jump going to the next instruction. -/
theorem toList_unlinked (machine : Machine) (code : Code) : (unlinked machine code).data.toList =
    code.image machine (code.links.map fun _ => .ofNat machine.jumpSize) := by
  simp [unlinked, Code.image, List.flatMap_map]

end Surety.Jit
