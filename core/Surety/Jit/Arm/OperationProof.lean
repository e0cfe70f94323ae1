module

public import Surety.Jit.Arm.DivisionProof

/-! Each operation does what it means, and so does the start of a packet load. -/

public section

namespace Surety.Arm

variable {divides : Bool} {env : Jit.Env (design divides).machine} {state after : Jit.State}
    {s : State}
  {value position : UInt32} {source : Jit.Operand} {offset : Option UInt32} {post : State → Prop}

attribute [local simp] allocate

theorem computes_arithmetic {op : Bpf.AluOp} (rep : Represents env state s)
    (has : state.operand source = some value)
    (safe : ¬(op.divides ∧ value = 0 ∨ op.shifts ∧ source = .constant value ∧ value ≥ 32)) :
    Computes divides (arithmetic divides source op) s
      (Represents env (state.clobber.set (op.apply state.a value) .a)) := by
  cases op <;> simp [Bpf.AluOp.divides, Bpf.AluOp.shifts] at safe <;> rw [arithmetic]
  case div | mod =>
    exact .append <| (computes_move .t rep has).mono fun _ rep =>
      computes_divide (state := state.set value .t) _ rep rfl safe
  case mul =>
    exact .append <| (computes_move .t rep has).mono fun _ rep =>
      rep.computes rfl (by simp +contextual [Bpf.AluOp.apply])
  case lsh | rsh =>
    refine rep.computes rfl ?_
    cases source with
    | constant =>
      cases has
      have small : value.toNat < 32 := safe rfl
      by_cases zero : value = 0
      · simp +contextual [shift, zero, Bpf.AluOp.apply]
      · simp +contextual [shift, zero, Bpf.AluOp.apply, small,
          show value.toNat ≠ 0 from (zero <| UInt32.toNat_inj.mp ·)]
    | register =>
      have held : s.registers (allocate _) = _ := rep.get has
      have masked := Risc.masked_count state.a value
      have low : (value &&& 31) % 0x100 = value &&& 31 :=
        UInt32.toNat_inj.mp (Nat.mod_eq_of_lt (Nat.lt_trans masked.1 (by decide)))
      simp +contextual [shift, -allocate, allocate.eq_1, allocate.eq_2, held, low, masked.2,
        show value &&& 31 < 32 from masked.1, Bpf.AluOp.apply]
  all_goals
    exact computes_withOperand rep has fun _ _ rep fits is => rep.computes rfl <| by
      simp +contextual [-Operand.value, -Operand.Encodable, fits, is, Bpf.AluOp.apply]

/-- The flags after `cmp` answer for all three orderings. -/
theorem flags_compared {a b : UInt32} {condition outcome}
    (known : Jit.compared a b condition = some outcome) :
    (conditionFor condition true).holds (flagsOf (a - b) (some (decide (b ≤ a)))) =
      some outcome := by
  cases condition <;> cases known <;> simp [conditionFor, flagsOf] <;>
    rw [Bool.eq_iff_iff] <;> simp [UInt32.sub_eq_iff_eq_add]
  grind

theorem computes_loadAt {size : Load} {d n raw} (rep : Represents env state s)
    (has : state.offset offset = some position)
    (loads : s.memory.load32 .little (s.registers n + position) size.bytes = some raw)
    (after : ∀ s : State, Represents env state.clobber s → post (s.set d raw)) (free : d < 4)
    (other : n < 15 ∧ n ≠ 1 := by decide) : Computes divides (loadAt size d n offset) s post := by
  have : d < 15 ∧ 9 ≠ d := by omega
  have unchanged := after s { rep with t := nofun, flags := nofun }
  cases offset with
  | none =>
    have t : s.registers 1 = _ := rep.get (register := .t) has
    simp [loadAt, -Load.bytes, this, other, t, loads, unchanged]
  | some constant =>
    obtain ⟨rfl, small⟩ := Jit.State.offset_eq has
    have changed : post ((s.set 1 constant).set d raw) :=
      after _ { represents_set rep .t constant with t := nofun }
    simp only [loadAt]
    split <;> simp [-Load.bytes, this, other, loads, unchanged, changed] <;> grind

theorem computes_operation {op : Jit.Op} (single : env.world.pairs → false)
    (rep : Represents env state s) (runs : op.run env.world state = some after) :
    Computes divides (operation divides op) s (Represents env after) := by
  have := env.cells_le
  have clobbered : Represents env state.clobber s := { rep with t := nofun, flags := nofun }
  have free (target) : 9 ≠ allocate target := by cases target <;> decide
  cases op <;>
    simp only [Jit.Op.run, Option.map_eq_some_iff, Option.bind_eq_some_iff, Option.some.injEq,
      Option.ite_none_right_eq_some, Option.ite_none_left_eq_some] at runs
  case move => obtain ⟨_, has, rfl⟩ := runs; exact computes_move _ rep has
  case alu => obtain ⟨_, has, safe, rfl⟩ := runs; exact computes_arithmetic rep has safe
  case neg => subst runs; exact rep.computes rfl (by simp +contextual [operation])
  case index | compare | test =>
    obtain ⟨_, has, rfl⟩ := runs
    refine computes_withOperand rep has fun _ _ rep fits is => rep.computes rfl ?_
    simp +contextual [-Operand.value, -Operand.Encodable, -Condition.holds, Condition.holds.eq_9,
      fits, is, flags_compared]
    try simp [conditionFor, flagsOf, bne]
  case loadField target _ =>
    obtain ⟨_, has, _, _, holds, rfl⟩ := runs
    exact computes_loadAt rep has (rep.field holds) (fun _ rep => represents_set rep ..)
      (by cases target <;> decide)
  case either => cases single runs.1.1
  case loadLength target =>
    obtain ⟨_, given, rfl⟩ := runs
    exact ⟨by simp [-allocate], rfl, _, congrArg (Option.map _) (rep.members given).2.1,
      by simp [-allocate, free], represents_set clobbered ..⟩
  case loadCell target cell =>
    obtain ⟨inside, _, holds, rfl⟩ := runs
    have loads := rep.loadCell inside holds
    rw [Nat.zero_add] at loads
    exact ⟨by simp [-allocate]; omega, rfl, _, congrArg (Option.map _) loads,
      by simp [-allocate, free], represents_set clobbered ..⟩
  case storeCell =>
    obtain ⟨_, has, inside, rfl⟩ := runs
    exact rep.storeCell inside has (by simp [-allocate]; omega) rfl (by rw [Nat.zero_add]; rfl)
  case loadLinear size offset =>
    obtain ⟨_, given, _, has, inside, value, reads, rfl⟩ := runs
    have ⟨raw, swapped, loads⟩ := rep.linear given inside reads
    refine ⟨by simp, rfl, s.set spare env.data.toUInt32, by simp [(rep.members given).1], by simp,
      .append <| computes_loadAt (raw := raw.toUInt32) (represents_spare rep _) has
        (by cases size <;> exact loads) (fun _ rep => ?_) (by decide)⟩
    refine (represents_set rep .a _).computes rfl ?_
    cases size
    · obtain ⟨_, _, _, _, rfl, rfl⟩ := swapped; simp +contextual [swapBytes,
        Jit.byteOf_littleEndian]
    · obtain ⟨_, _, rfl, rfl⟩ := swapped; simp +contextual [swapBytes, Jit.byteOf_littleEndian]
    · obtain ⟨_, rfl, rfl⟩ := swapped; simp +contextual [swapBytes]

theorem computes_probe {packet size} {ticket : UInt32} (rep : Represents env state s)
    (given : env.world.packet = some packet) (has : state.offset offset = some position)
    (short : ticket.toNat < 0x80) : Computes divides (probe size offset ticket) s
      (Represents env (state.probed env.world size position ticket)) := by
  obtain ⟨-, -, linear, loads, same, -⟩ := rep.members given
  have := size.bytes_bounds; have := linear.toNat_lt; have := position.toNat_lt
  have fits : ticket.toNat < 256 ∧ size.bytes < 256 := by omega
  refine rep.computes rfl fun ⟨_, x, t, _⟩ => ?_
  simp only [allocate, regX, regT, regContext] at x t loads
  have rest (within : position ≤ linear) : UInt32.ofNat size.bytes ≤ linear - position ↔
      position.toNat + size.bytes ≤ linear.toNat := by
    simp only [UInt32.le_iff_toNat_le, UInt32.toNat_sub, UInt32.toNat_ofNat'] at within ⊢; omega
  have beyond (outside : ¬position ≤ linear) : ¬position.toNat + size.bytes ≤ linear.toNat := by
    rw [UInt32.le_iff_toNat_le] at outside; omega
  cases offset with
  | none =>
    by_cases within : position ≤ linear <;>
      simp +contextual [probe, Jit.State.probed, flagsOf, conditionFor, fits, loads, x, t _ has,
        within, ← same, rest, beyond]
  | some constant =>
    obtain ⟨rfl, small⟩ := Jit.State.offset_eq has
    have half : constant.toNat < 0x10000 := by omega
    simp only [probe]
    split
    next near =>
      simp +contextual [Jit.State.probed, flagsOf, conditionFor, fits, loads, x, ← same, half, near,
        Risc.small_end_le size small]
    by_cases within : constant ≤ linear <;>
      simp +contextual [Jit.State.probed, flagsOf, conditionFor, fits, loads, x, within, ← same,
        rest, beyond, half]

theorem length_operation (op : Jit.Op) : (operation divides op).length ≤ 16 * op.weight - 8 := by
  have moves (target source) : (move target source).length ≤ 2 := by
    cases source <;> simp [move, length_loadConstant]
  have operands (source use) : (withOperand source use).length ≤ 3 := by
    fun_cases withOperand source use <;> grind [length_loadConstant]
  have shifts (direction source) : (shift direction source).length ≤ 2 := by
    fun_cases shift direction source <;> simp
  have loads (size d n offset) : (loadAt size d n offset).length ≤ 2 := by
    fun_cases loadAt size d n offset <;> simp
  have (size : Bpf.Size) : (swapBytes size).length ≤ 1 := by cases size <;> decide
  have := length_divide
  cases op
  case' alu op _ => cases op
  all_goals simp only [operation, arithmetic, Jit.Op.weight]; grind

end Surety.Arm
