module

public import Surety.Jit.Ppc.RunProof

/-! Each operation does what it means, and so does the start of a packet load. -/

public section

namespace Surety.Ppc

variable {env : Jit.Env design.machine} {state after : Jit.State} {s : State}
    {value position : UInt32}
  {source : Jit.Operand} {offset : Option UInt32}

attribute [local simp] allocate Bpf.AluOp.apply

@[local simp] theorem low_half_lt (number : Nat) : number % 0x10000 < 0x10000 := by omega

theorem computes_arithmetic {op : Bpf.AluOp} (rep : Represents env state s)
    (has : state.operand source = some value)
    (safe : ¬(op.divides ∧ value = 0 ∨ op.shifts ∧ source = .constant value ∧ value ≥ 32)) :
    Computes (arithmetic source op) s
      (Represents env (state.clobber.set (op.apply state.a value) .a)) := by
  cases op <;> simp [Bpf.AluOp.divides, Bpf.AluOp.shifts] at safe <;> rw [arithmetic]
  case sub | mul | div | mod =>
    exact computes_withRegister rep has fun _ _ rep held => rep.computes rfl <| by
      simp +contextual [Jit.sub_div_mul, *]
  case lsh | rsh =>
    refine rep.computes rfl ?_
    cases source with
    | constant =>
      cases has
      have small : value.toNat < 32 := safe rfl
      by_cases zero : value = 0
      · simp +contextual [shift, zero]
      · simp +contextual [shift, zero, small,
          show value.toNat ≠ 0 from (zero <| UInt32.toNat_inj.mp ·)]
    | register =>
      have held : s.registers (allocate _) = _ := rep.get has
      have masked := Risc.masked_count state.a value
      have low : (value &&& 31) % 64 = value &&& 31 :=
        UInt32.toNat_inj.mp (Nat.mod_eq_of_lt (Nat.lt_trans masked.1 (by decide)))
      simp +contextual [shift, -allocate, allocate.eq_1, allocate.eq_2, held, low, masked.2,
        show value &&& 31 < 32 from masked.1]
  all_goals
    refine computes_withImmediate rep has (fun fits => rep.computes rfl ?_)
      fun _ _ rep held => rep.computes rfl (by simp +contextual [held])
    first
      | simp +contextual [extend16_of_isSmall fits]
      | simp +contextual [low_half (of_decide_eq_true fits)]

/-- `cr0` after `cmplw` answers for all three orderings. -/
theorem flags_compared {a b : UInt32} (condition) :
    (Jit.compared a b condition = some false →
      ¬comparison a b (bitFor condition).1 = (bitFor condition).2) ∧
      (Jit.compared a b condition = some true →
        comparison a b (bitFor condition).1 = (bitFor condition).2) := by
  cases condition <;> simp [Jit.compared, bitFor, comparison]

/-- One load, into one of the filter's registers. -/
theorem computes_load {instruction address count} (rep : Represents env state s) (target)
    (loads : s.memory.load32 .big address count = some value)
    (executes : execute s instruction = s.load .big (allocate target) address count)
    (fits : instruction.Encodable ∧ instruction.isBranch = false) :
    Computes [instruction] s (Represents env (state.clobber.set value target)) :=
  ⟨fits.1, fits.2, _, executes.trans (congrArg (Option.map _) loads), by cases target <;> simp,
    represents_set (state := state.clobber) { rep with t := nofun, flags := nofun } ..⟩

theorem computes_loadAt {size : Load} {a} (rep : Represents env state s) (target)
    (has : state.offset offset = some position)
    (loads : s.memory.load32 .big (s.registers a + position) size.bytes = some value)
    (other : a < 32 ∧ a ≠ 0 := by decide) : Computes [loadAt size (allocate target) a offset] s
      (Represents env (state.clobber.set value target)) := by
  cases offset with
  | none =>
    have t : s.registers 4 = _ := rep.get (register := .t) has
    apply computes_load rep target loads <;> simp [loadAt, -allocate, other, t]
  | some constant =>
    obtain ⟨rfl, small⟩ := Jit.State.offset_eq has
    have : constant.toNat < 0x8000 ∧ constant.toNat < 0x10000 := by omega
    apply computes_load rep target loads <;> simp [loadAt, -allocate, other, this]

theorem computes_operation {op : Jit.Op} (single : env.world.pairs → false)
    (rep : Represents env state s) (runs : op.run env.world state = some after) :
    Computes (operation op) s (Represents env after) := by
  have near {cell : UInt32} (inside : cell.toNat < env.world.cells) :
      16 + 4 * cell.toNat < 0x8000 ∧ 16 + 4 * cell.toNat < 0x10000 := by have := env.cells_le; omega
  cases op <;>
    simp only [Jit.Op.run, Option.map_eq_some_iff, Option.bind_eq_some_iff, Option.some.injEq,
      Option.ite_none_right_eq_some, Option.ite_none_left_eq_some] at runs
  case move target source =>
    obtain ⟨value, has, rfl⟩ := runs
    have set := represents_set rep target value
    cases source with
    | constant => cases has; exact computes_loadConstant (by cases target <;> decide) set
    | register =>
      have held : s.registers (allocate _) = _ := rep.get has
      simp [operation, -allocate, -Jit.State.set, held, set,
        show 2 ≠ allocate target by cases target <;> decide]
  case alu => obtain ⟨_, has, safe, rfl⟩ := runs; exact computes_arithmetic rep has safe
  case neg => subst runs; exact rep.computes rfl (by simp +contextual [operation])
  case index =>
    obtain ⟨_, has, rfl⟩ := runs
    exact computes_withImmediate rep has
      (fun fits => rep.computes rfl (by simp +contextual [extend16_of_isSmall fits]))
      fun _ _ rep held => rep.computes rfl (by simp +contextual [held])
  case compare =>
    obtain ⟨_, has, rfl⟩ := runs
    exact computes_withImmediate rep has (fun fits => rep.computes rfl <| by
        simp +contextual [low_half (of_decide_eq_true fits), flags_compared])
      fun _ _ rep held => rep.computes rfl (by simp +contextual [held, flags_compared])
  case test =>
    obtain ⟨_, has, rfl⟩ := runs
    exact computes_withImmediate rep has (fun fits => rep.computes rfl <| by
        simp +contextual [low_half (of_decide_eq_true fits), bitFor, recorded, bne])
      fun _ _ rep held => rep.computes rfl (by simp +contextual [held, bitFor, recorded, bne])
  case loadField target _ =>
    obtain ⟨_, has, _, _, holds, rfl⟩ := runs
    exact computes_loadAt rep target has (rep.field holds)
  case either => cases single runs.1.1
  case loadLength target =>
    obtain ⟨_, given, rfl⟩ := runs
    apply computes_load rep target (rep.members given).2.1 <;> simp [-allocate]
  case loadCell target cell =>
    obtain ⟨inside, _, holds, rfl⟩ := runs
    apply computes_load rep target (rep.loadCell inside holds) <;> simp [-allocate, near inside]
  case storeCell =>
    obtain ⟨_, has, inside, rfl⟩ := runs
    apply rep.storeCell inside has <;> simp [-allocate, near inside]
  case loadLinear size offset =>
    obtain ⟨_, given, _, has, inside, value, reads, rfl⟩ := runs
    have ⟨_, _, loads⟩ := rep.linear given inside reads
    exact ⟨by simp, rfl, s.set spare env.data.toUInt32, by simp [(rep.members given).1], by simp,
      computes_loadAt (represents_spare rep _) .a has (by cases size <;> exact loads)⟩

theorem computes_probe {packet size} {ticket : UInt32} (rep : Represents env state s)
    (given : env.world.packet = some packet) (has : state.offset offset = some position)
    (short : ticket.toNat < 0x80) : Computes (probe size offset ticket) s
      (Represents env (state.probed env.world size position ticket)) := by
  obtain ⟨-, -, linear, loads, same, small⟩ := rep.members given
  have := size.bytes_bounds
  have fits : ticket.toNat < 0x8000 ∧ ticket.toNat < 0x10000 ∧ size.bytes < 0x8000 ∧
    size.bytes < 0x10000 := by omega
  refine rep.computes rfl fun ⟨_, x, t, _⟩ => ?_
  simp only [allocate, regX, regT, regContext] at x t loads
  cases offset with
  | none =>
    simp +contextual [probe, Jit.State.probed, comparison, bitFor, fits, loads, x, t _ has, ← same,
      ← UInt32.not_le, Jit.saturated_le size small, ← Nat.not_le]
  | some constant =>
    obtain ⟨rfl, low⟩ := Jit.State.offset_eq has
    have near : constant.toNat < 0x8000 ∧ constant.toNat < 0x10000 ∧
      constant.toNat + size.bytes < 0x10000 := by omega
    simp +contextual [probe, Jit.State.probed, comparison, bitFor, fits, loads, x, ← same, near,
      ← UInt32.not_le, Risc.small_end_le size low, ← Nat.not_le]

theorem length_operation (op : Jit.Op) : (operation op).length ≤ 5 := by
  have registers (source use) (short : ∀ b, (use b).length ≤ 3) :
      (withRegister source use).length ≤ 5 := by
    cases source <;> grind [withRegister, length_loadConstant]
  have immediates (source fits short long) : (withImmediate source fits short long).length ≤ 5 := by
    fun_cases withImmediate source fits short long <;> simp [registers]
  have shifts (op source) : (shift op source).length ≤ 5 := by fun_cases shift op source <;> simp
  fun_cases operation op
  case' case3 op _ => cases op
  all_goals simp [arithmetic, addOperand, logicOperand, Nat.le_trans length_loadConstant, *]

end Surety.Ppc
