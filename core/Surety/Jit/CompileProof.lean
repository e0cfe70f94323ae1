module

public import Surety.Bpf.CheckerProof
public import Surety.Jit.AssembleProof
public import Surety.Jit.Compile
public import Surety.Jit.FromBpfProof
public import Surety.Jit.FromInetDiagProof
public import Surety.Jit.RangesProof
public import Surety.Jit.WitnessProof

/-! The JIT's theorems, for both languages and any back end that keeps the contract. -/

@[expose] public section

namespace Surety.Jit

open Native Memory

/-- The target's back end keeps the contract. -/
def Target.Proved (target : Target) : Prop :=
  ∃ allocation, Contract target.machine target.backend allocation

variable {target : Target} {options : Options} {output : Output}

/-- Words that are passed are the fields of the context. -/
theorem passes_field {machine : Machine} {entry : machine.State} {words : List UInt32}
    {offset value : UInt32} (passes : PassesWords entry words) (aligned : offset.toNat % 4 = 0)
    (found : words[offset.toNat / 4]? = some value) :
    (machine.memory entry).HasData (machine.argument entry 0 + offset.toUInt64)
      (machine.bytes value.toNat 4) := by
  rw [← UInt64.ofNat_uInt32ToNat, show offset.toNat = 4 * (offset.toNat / 4) by omega]
  exact has_flatMap (bytes := fun word : UInt32 => machine.bytes word.toNat 4)
    (fun _ => Machine.length_bytes) passes found

/-- A passed input is a world that shows it. -/
theorem supplies_input {machine} {host : Host machine} {entry program input}
    (passes : host.PassesInput entry program input) (cells : Nat) (pairs : Bool) :
    ∃ world, Supplies host entry world ∧ FromBpf.Shows world input ∧ world.cells = cells ∧
      world.packet.isSome = decide (input.kind = .socket) ∧ world.program = program ∧
        world.pairs = pairs := by
  cases input with
  | call call =>
    let field (offset : UInt32) := if inside : offset.toNat < 64 ∧ offset.toNat % 4 = 0
      then some (call.word ⟨offset.toNat / 4, by omega⟩) else none
    refine ⟨⟨cells, field, none, 0, program, pairs⟩, ⟨fun offset value found => ?_, 0, nofun⟩,
      fun _ inside aligned => dif_pos ⟨inside, aligned⟩, rfl, rfl, rfl, rfl⟩
    obtain ⟨⟨_, _⟩, ⟨⟩⟩ := Option.dite_none_right_eq_some.mp found
    exact passes_field passes ‹_› (by rw [List.getElem?_ofFn, dif_pos])
  | packet packet =>
    obtain ⟨data, linear, passes⟩ := passes
    exact ⟨⟨cells, fun _ => none, packet, linear, program, pairs⟩,
      ⟨nofun, data, fun _ same => Option.some.inj same ▸ passes⟩, rfl, rfl, rfl, rfl, rfl⟩

theorem compileBpf_ok {kind program}
    (compiles : compileBpf target options kind program = .ok output) :
    Bpf.check kind program = .ok () ∧ program.length ≤ 4096 ∧
      output = assemble target options (FromBpf.lower target.backend.pairs options.blinding.isSome
        kind (Ranges.tune options.blinding.isSome program)) := by
  cases checks : Bpf.check kind program <;> rw [compileBpf, checks] at compiles <;> cases compiles
  exact ⟨rfl, (Bpf.check_ok_iff.mp checks).2.1, rfl⟩

/-- The JIT compiles exactly the classic filters that Linux accepts. -/
theorem compileBpf_succeeds (target options kind program) :
    (∃ output, compileBpf target options kind program = .ok output) ↔
      Bpf.check kind program = .ok () :=
  ⟨fun ⟨_, compiles⟩ => (compileBpf_ok compiles).1,
    fun checks => ⟨_, by rw [compileBpf, checks]; rfl⟩⟩

/-- Called on an input of its kind, the code returns what the filter does. -/
theorem compileBpf_correct {program input host entry} (proved : target.Proved)
    (compiles : compileBpf target options (Bpf.Input.kind input) program = .ok output)
    (calls : Host.Calls (machine := target.machine) host output.code entry)
    (passes : host.PassesInput entry program input) :
    ∃ value, Bpf.run input program = .ok value ∧ host.Gets output.code entry value := by
  obtain ⟨checks, _, rfl⟩ := compileBpf_ok compiles
  obtain ⟨value, runs⟩ := Bpf.run_ok_of_check checks rfl
  obtain ⟨world, supplies, shows, cells, packet, same, pairs⟩ := supplies_input passes
    (FromBpf.lower target.backend.pairs options.blinding.isSome input.kind
      (Ranges.tune options.blinding.isSome program)).cells target.backend.pairs
  obtain ⟨_, contract⟩ := proved
  have served : ∀ instruction ∈ Ranges.tune options.blinding.isSome program,
      FromBpf.Served world instruction := fun _ member request _ made => by
    rw [World.serves, same]
    exact Ranges.any_tune (by intros; cases request <;> rfl)
      (by intros; cases request <;> rfl)
      (List.any_eq_true.mpr ⟨_, member, made⟩)
  refine ⟨value, runs, assemble_correct contract (FromBpf.weight_lower _ _ _ _) ?_
    (FromBpf.cells_lower ..).1 cells packet pairs.symm.trans calls supplies
    (FromBpf.lower_correct rfl pairs.trans shows cells served
      ((Ranges.run_tune _).trans runs))⟩
  simp only [FromBpf.lower, List.length_cons, FromBpf.length_blocks, Ranges.length_tune,
    maxDistance]
  omega

/-- A seccomp filter takes at most 64 bytes of stack, and a socket filter 96, with the machine's
overhead. -/
theorem compileBpf_stack {kind program}
    (compiles : compileBpf target options kind program = .ok output) :
    output.code.stack ≤ (if kind = .socket then 96 else 64) + target.machine.overhead := by
  obtain ⟨-, -, rfl⟩ := compileBpf_ok compiles
  have := (FromBpf.cells_lower target.backend.pairs options.blinding.isSome kind
    (Ranges.tune options.blinding.isSome program)).1
  show frameSize _ + (if decide (kind = .socket) then 32 else 0) + _ ≤ _
  cases kind <;> simp [frameSize] <;> omega

/-- The code's size, which bounds its steps, is linear in the filter's length. -/
theorem compileBpf_size {kind program} (proved : target.Proved)
    (compiles : compileBpf target options kind program = .ok output) :
    output.code.size target.machine ≤ 768 * program.length + 992 := by
  obtain ⟨-, -, rfl⟩ := compileBpf_ok compiles
  obtain ⟨_, contract⟩ := proved
  refine Nat.le_trans (assemble_size contract.sizes (FromBpf.weight_lower _ _ _ _)) ?_
  simp only [FromBpf.lower, List.length_cons, FromBpf.length_blocks, Ranges.length_tune]
  omega

theorem compileInetDiag_ok {bytes} (compiles : compileInetDiag target options bytes = .ok output) :
    InetDiag.audit target.machine.byteOrder true bytes = .ok () ∧ output = assemble target options
      (FromInetDiag.lower target.machine.byteOrder options.blinding.isSome bytes) := by
  cases audits : InetDiag.audit target.machine.byteOrder true bytes <;>
    simp only [compileInetDiag, audits] at compiles <;> cases compiles
  exact ⟨rfl, rfl⟩

/-- The JIT compiles whatever INET_DIAG bytecode Linux accepts, from any sender. -/
theorem compileInetDiag_succeeds {netAdmin bytes} (target : Target) (options)
    (audited : InetDiag.audit target.machine.byteOrder netAdmin bytes = .ok ()) :
    ∃ output, compileInetDiag target options bytes = .ok output :=
  ⟨_, by simp only [compileInetDiag, InetDiag.audit_netAdmin audited]; rfl⟩

theorem length_inetDiag (order blind bytes) :
    (FromInetDiag.lower order blind bytes).blocks.length = bytes.size / 4 + 2 := by
  simp [FromInetDiag.lower, FromInetDiag.length_operations]

/-- Called on a socket, the code returns 1 if the bytecode selects it, and else 0. -/
theorem compileInetDiag_correct {bytes host entry} {socket : InetDiag.Socket}
    (proved : target.Proved) (compiles : compileInetDiag target options bytes = .ok output)
    (calls : Host.Calls (machine := target.machine) host output.code entry)
    (passes : PassesWords entry (socket.words target.machine.byteOrder)) :
    ∃ verdict, InetDiag.run target.machine.byteOrder bytes socket = some verdict ∧
      host.Gets output.code entry verdict.toUInt32 := by
  obtain ⟨audited, rfl⟩ := compileInetDiag_ok compiles
  obtain ⟨_, contract⟩ := proved
  obtain ⟨verdict, runs, gives⟩ := FromInetDiag.run_reachable (offset := 0) options.blinding.isSome
    socket audited ⟨rfl, Nat.zero_le _, InetDiag.yesChain_start⟩
  refine ⟨verdict, runs, assemble_correct (world := FromInetDiag.world _ socket) contract
    (FromInetDiag.weight_lower _ _ _) ?_ (Nat.zero_le _) rfl rfl nofun calls
    ⟨fun offset value found => ?_, 0, nofun⟩ fun _ _ => gives _⟩
  · have := (InetDiag.audit_size audited).2
    simp only [length_inetDiag, maxDistance, InetDiag.maxSize] at this ⊢
    omega
  · obtain ⟨_, found⟩ := Option.ite_none_right_eq_some.mp found
    exact passes_field passes ‹_› found

/-- INET_DIAG code takes no stack but the machine's overhead. -/
theorem compileInetDiag_stack {bytes}
    (compiles : compileInetDiag target options bytes = .ok output) :
    output.code.stack = target.machine.overhead := by
  obtain ⟨-, rfl⟩ := compileInetDiag_ok compiles
  show stackSize _ 0 false = _
  simp [stackSize, frameSize]

/-- The code's size, which bounds its steps, is linear in the bytecode's. -/
theorem compileInetDiag_size {bytes} (proved : target.Proved)
    (compiles : compileInetDiag target options bytes = .ok output) :
    output.code.size target.machine ≤ 496 * bytes.size + 4192 := by
  obtain ⟨-, rfl⟩ := compileInetDiag_ok compiles
  obtain ⟨_, contract⟩ := proved
  refine Nat.le_trans (assemble_size contract.sizes (FromInetDiag.weight_lower _ _ _)) ?_
  rw [length_inetDiag]
  omega

/-- Every compiled filter is fit to be loaded. -/
theorem compileBpf_loadable {kind program} (proved : target.Proved)
    (compiles : compileBpf target options kind program = .ok output) :
    Witness.Loadable target.machine output.code := by
  have size := compileBpf_size proved compiles
  have stack := compileBpf_stack compiles
  obtain ⟨-, _, rfl⟩ := compileBpf_ok compiles
  obtain ⟨_, contract⟩ := proved
  exact ⟨by rw [maxDistance]; omega, by split at stack <;> omega,
    assemble_aligned contract.sizes (FromBpf.weight_lower _ _ _ _)⟩

/-- So is all compiled bytecode. -/
theorem compileInetDiag_loadable {bytes} (proved : target.Proved)
    (compiles : compileInetDiag target options bytes = .ok output) :
    Witness.Loadable target.machine output.code := by
  have size := compileInetDiag_size proved compiles
  have stack := compileInetDiag_stack compiles
  obtain ⟨audited, rfl⟩ := compileInetDiag_ok compiles
  have short := (InetDiag.audit_size audited).2
  obtain ⟨_, contract⟩ := proved
  exact ⟨by rw [maxDistance]; rw [InetDiag.maxSize] at short; omega, by omega,
    assemble_aligned contract.sizes (FromInetDiag.weight_lower _ _ _)⟩

/-- The options decide how the code starts and ends: with a landing pad, and through the thunk. -/
theorem assemble_conventions (target options filter) :
    let code := (assemble target options filter).code
    code.padded = options.landingPad ∧
      (options.landingPad → target.machine.landingPad <+: code.head.data.toList) ∧
      (.returnThunk ∈ code.links ↔ options.returnThunk) ∧
      (.callback ∈ code.links ↔ filter.onPackets) := by
  refine ⟨rfl, fun pad => ?_, ?_⟩
  · simp only [assemble, template, toList_fill, Layout.push, toList_pushReversed,
      List.reverse_append, List.reverse_reverse, entryCode, pad, if_true, List.append_assoc]
    exact List.prefix_append ..
  · show (_ ∈ links _ _ ↔ _) ∧ (_ ∈ links _ _ ↔ _)
    cases options.returnThunk <;> cases filter.onPackets <;> decide

end Surety.Jit
