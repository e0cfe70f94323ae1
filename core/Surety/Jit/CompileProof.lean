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

theorem bytesOf_littleEndian (b₀ b₁ b₂ b₃ : UInt8) :
    bytesOf (littleEndian b₀ b₁ b₂ b₃).toNat 4 = [b₀, b₁, b₂, b₃] := by
  have := b₀.toNat_lt; have := b₁.toNat_lt; have := b₂.toNat_lt; have := b₃.toNat_lt
  simp only [bytesOf, List.cons.injEq, and_true, ← UInt8.toNat_inj, UInt8.toNat_ofNat',
    toNat_littleEndian]
  omega

/-- A passed input is a world that shows it. -/
theorem supplies_input {machine} {host : Host machine} {entry program input}
    (passes : host.PassesInput entry program input) (cells : Nat) :
    ∃ world, Supplies host entry world ∧ FromBpf.Shows world input ∧ world.cells = cells ∧
      world.packet.isSome = decide (input.kind = .socket) ∧ world.program = program := by
  cases input with
  | call call =>
    let field (offset : UInt32) := if inside : offset.toNat < 64 ∧ offset.toNat % 4 = 0
      then some (call.word ⟨offset.toNat / 4, by omega⟩) else none
    refine ⟨⟨cells, field, none, 0, program⟩, ⟨fun offset value found => ?_, 0, nofun⟩,
      fun _ inside aligned => dif_pos ⟨inside, aligned⟩, rfl, rfl, rfl⟩
    obtain ⟨⟨_, _⟩, ⟨⟩⟩ := Option.dite_none_right_eq_some.mp found
    have slice := HasData.slice passes (offset := offset.toNat) (by simp; omega) 4
    have start : 4 * (offset.toNat / 4) = offset.toNat := by omega
    iterate 4 rw [List.drop_eq_getElem_cons (by simp; omega), List.take_succ_cons] at slice
    simpa [Call.word, bytesOf_littleEndian, start] using slice
  | packet packet =>
    obtain ⟨data, linear, passes⟩ := passes
    refine ⟨⟨cells, fun offset => if offset = 16 then packet.length else none, packet, linear,
        program⟩,
      ⟨fun offset value found => ?_, data, fun _ same => Option.some.inj same ▸ passes⟩,
      ⟨rfl, rfl⟩, rfl, rfl, rfl⟩
    obtain ⟨rfl, ⟨⟩⟩ := Option.ite_none_right_eq_some.mp found
    exact (hasData_append.mp passes.context).2

theorem compileBpf_ok {kind program}
    (compiles : compileBpf target options kind program = .ok output) :
    Bpf.check kind program = .ok () ∧ program.length ≤ 4096 ∧
      output = assemble target options (FromBpf.lower options.blinding.isSome kind
        (Ranges.tune options.blinding.isSome program)) := by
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
  obtain ⟨world, supplies, shows, cells, packet, same⟩ := supplies_input passes
    (FromBpf.lower options.blinding.isSome input.kind
      (Ranges.tune options.blinding.isSome program)).cells
  obtain ⟨_, contract⟩ := proved
  have served : ∀ instruction ∈ Ranges.tune options.blinding.isSome program,
      FromBpf.Served world instruction := fun _ member request _ made => by
    rw [World.serves, same]
    exact Ranges.any_tune (by intros; cases request <;> rfl)
      (List.any_eq_true.mpr ⟨_, member, made⟩)
  refine ⟨value, runs, assemble_correct contract (FromBpf.weight_lower _ _ _) ?_
    (FromBpf.cells_lower ..).1 cells packet calls supplies
    (FromBpf.lower_correct rfl shows cells served ((Ranges.run_tune _).trans runs))⟩
  simp only [FromBpf.lower, List.length_cons, FromBpf.length_blocks, Ranges.length_tune,
    maxDistance]
  omega

/-- A seccomp filter takes at most 64 bytes of stack, and a socket filter 96. -/
theorem compileBpf_stack {kind program}
    (compiles : compileBpf target options kind program = .ok output) :
    output.code.stack ≤ if kind = .socket then 96 else 64 := by
  obtain ⟨-, -, rfl⟩ := compileBpf_ok compiles
  have := (FromBpf.cells_lower options.blinding.isSome kind
    (Ranges.tune options.blinding.isSome program)).1
  show frameSize _ + (if decide (kind = .socket) then 32 else 0) ≤ _
  cases kind <;> simp [frameSize] <;> omega

/-- The code's size, which bounds its steps, is linear in the filter's length. -/
theorem compileBpf_size {kind program} (proved : target.Proved)
    (compiles : compileBpf target options kind program = .ok output) :
    output.code.size target.machine ≤ 1536 * program.length + 1984 := by
  obtain ⟨-, -, rfl⟩ := compileBpf_ok compiles
  obtain ⟨_, contract⟩ := proved
  refine Nat.le_trans (assemble_size contract.sizes (FromBpf.weight_lower _ _ _)) ?_
  simp only [FromBpf.lower, List.length_cons, FromBpf.length_blocks, Ranges.length_tune]
  omega

theorem compileInetDiag_ok {bytes} (compiles : compileInetDiag target options bytes = .ok output) :
    InetDiag.audit true bytes = .ok () ∧
      output = assemble target options (FromInetDiag.lower options.blinding.isSome bytes) := by
  cases audits : InetDiag.audit true bytes <;> rw [compileInetDiag, audits] at compiles <;>
    cases compiles
  exact ⟨rfl, rfl⟩

/-- The JIT compiles whatever INET_DIAG bytecode Linux accepts, from any sender. -/
theorem compileInetDiag_succeeds {netAdmin bytes} (target options)
    (audited : InetDiag.audit netAdmin bytes = .ok ()) :
    ∃ output, compileInetDiag target options bytes = .ok output :=
  ⟨_, by rw [compileInetDiag, InetDiag.audit_netAdmin audited]; rfl⟩

theorem hasData_word {memory : Memory} {address value} {words : List UInt32} {index : Nat}
    (has : memory.HasData address (words.flatMap fun word => bytesOf word.toNat 4))
    (found : words[index]? = some value) :
    memory.HasData (address + .ofNat (4 * index)) (bytesOf value.toNat 4) := by
  induction words generalizing address index with
  | nil => cases found
  | cons first rest ih =>
    rw [List.flatMap_cons, hasData_append, length_bytesOf] at has
    cases index with
    | zero => cases found; simpa using has.1
    | succ index =>
      rw [Nat.mul_succ, Nat.add_comm, UInt64.ofNat_add, ← UInt64.add_assoc]
      exact ih has.2 found

theorem length_inetDiag (blind bytes) :
    (FromInetDiag.lower blind bytes).blocks.length = bytes.size / 4 + 2 := by
  simp [FromInetDiag.lower, FromInetDiag.length_operations]

/-- Called on a socket, the code returns 1 if the bytecode selects it, and else 0. -/
theorem compileInetDiag_correct {bytes host entry} {socket : InetDiag.Socket}
    (proved : target.Proved) (compiles : compileInetDiag target options bytes = .ok output)
    (calls : Host.Calls (machine := target.machine) host output.code entry)
    (passes : Passes entry socket.context) :
    ∃ verdict, InetDiag.run bytes socket = some verdict ∧
      host.Gets output.code entry verdict.toUInt32 := by
  obtain ⟨audited, rfl⟩ := compileInetDiag_ok compiles
  obtain ⟨_, contract⟩ := proved
  obtain ⟨verdict, runs, gives⟩ := FromInetDiag.run_reachable (offset := 0) options.blinding.isSome
    socket audited ⟨rfl, Nat.zero_le _, InetDiag.yesChain_start⟩
  refine ⟨verdict, runs, assemble_correct (world := FromInetDiag.world socket) contract
    (FromInetDiag.weight_lower _ _) ?_ (Nat.zero_le _) rfl rfl calls
    ⟨fun offset value found => ?_, 0, nofun⟩ fun _ _ => gives _⟩
  · have := (InetDiag.audit_size audited).2
    simp only [length_inetDiag, maxDistance, InetDiag.maxSize] at this ⊢
    omega
  · obtain ⟨_, found⟩ := Option.ite_none_right_eq_some.mp found
    have := hasData_word passes found
    rwa [show 4 * (offset.toNat / 4) = offset.toNat by omega, UInt64.ofNat_uInt32ToNat] at this

/-- INET_DIAG code takes no stack. -/
theorem compileInetDiag_stack {bytes}
    (compiles : compileInetDiag target options bytes = .ok output) :
    output.code.stack = 0 := by
  obtain ⟨-, rfl⟩ := compileInetDiag_ok compiles
  show frameSize 0 + 0 = 0
  rfl

/-- The code's size, which bounds its steps, is linear in the bytecode's. -/
theorem compileInetDiag_size {bytes} (proved : target.Proved)
    (compiles : compileInetDiag target options bytes = .ok output) :
    output.code.size target.machine ≤ 992 * bytes.size + 8384 := by
  obtain ⟨-, rfl⟩ := compileInetDiag_ok compiles
  obtain ⟨_, contract⟩ := proved
  refine Nat.le_trans (assemble_size contract.sizes (FromInetDiag.weight_lower _ _)) ?_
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
    assemble_aligned contract.sizes (FromBpf.weight_lower _ _ _)⟩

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
    assemble_aligned contract.sizes (FromInetDiag.weight_lower _ _)⟩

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
