module

public import Surety.Jit.Arm64.RepresentsProof

/-! Arithmetic and comparisons, whichever form their operand takes. -/

public section

namespace Surety.Arm64

open Jit (Operand)

variable {env : Jit.Env machine} {state : Jit.State} {s : State} {value : UInt32}
  {source : Operand} {post : State → Prop} {d : Register}

theorem computes_withRegister {use} (rep : Represents env state s)
    (has : state.operand source = some value)
    (after : ∀ s m, Represents env state s → s.get32 m = value → m ≠ spare' →
      Computes (use m) s post) : Computes (withRegister source use) s post := by
  cases source with
  | register register => exact after _ _ rep (rep.get has) (by cases register <;> decide)
  | constant =>
    cases has
    exact .append <| computes_loadConstant (by decide) <|
      after _ _ (rep.spare _) (by simp [State.get32, State.set32, State.get]) (by decide)

theorem AddOp.apply_w (op : AddOp) (a b : UInt64) :
    op.apply .w a b = op.apply .w a.toUInt32.toUInt64 b.toUInt32.toUInt64 := by
  simp only [apply, Width.truncate, UInt32.toUInt32_toUInt64]; rfl

theorem LogicOp.apply_w (op : LogicOp) (a b : UInt64) :
    op.apply .w a b = op.apply .w a.toUInt32.toUInt64 b.toUInt32.toUInt64 := by
  cases op <;> simp only [apply, Width.truncate, UInt64.toUInt32_and, UInt64.toUInt32_or,
    UInt64.toUInt32_xor, UInt32.toUInt32_toUInt64]

theorem computes_addOperand {op opposite : AddOp} {register left} (rep : Represents env state s)
    (first : state.get register = some left) (second : state.operand source = some value)
    (free : d ≠ 18)
    (direct : ∀ s immediate, Represents env state s →
      post (s.setResult immediate d (op.apply .w left.toUInt64 value.toUInt64)))
    (negated : value ≠ 0 →
      post (s.setResult true d (opposite.apply .w left.toUInt64 (-value).toUInt64))) :
    Computes (addOperand op opposite d (allocate register) source) s post := by
  have general :
      Computes (withRegister source fun m => [.addRegister .w op d (allocate register) m]) s post :=
    computes_withRegister rep second fun s m rep holds _ =>
      .result (by rw [execute, AddOp.apply_w, ← holds, ← rep.get first]; rfl) free
        (direct s false rep)
  have immediate {op : AddOp} {value imm shifted} (found : asAddend value = some (imm, shifted))
      (after : post (s.setResult true d (op.apply .w left.toUInt64 value.toUInt64))) :
      Computes [.addImmediate .w op d (allocate register) imm shifted] s post := by
    have ⟨fits, operand⟩ := asAddend_sound found
    refine .result ?_ free after fits
    rw [execute, operand, AddOp.apply_w, ← rep.get first]
    simp only [State.get32, State.get, allocate_ne_31, ↓reduceIte, UInt32.toUInt32_toUInt64]
  cases source with
  | register => exact general
  | constant =>
    cases second
    simp only [addOperand]
    split
    next found => exact immediate found (direct s true rep)
    next missing found => exact immediate found (negated (by rintro rfl; cases missing))
    next => exact general

theorem computes_logicOperand {op : LogicOp} (rep : Represents env state s)
    (has : state.operand source = some value) (free : d ≠ 18)
    (after : ∀ s immediate, Represents env state s →
      post (s.setResult immediate d (op.apply .w state.a.toUInt64 value.toUInt64))) :
    Computes (logicOperand op d source) s post := by
  have general : Computes (withRegister source fun m => [.logicRegister .w op d regA m]) s post :=
    computes_withRegister rep has fun s m rep holds _ =>
      .result (by rw [execute, LogicOp.apply_w, ← holds, ← rep.getA]; rfl) free (after s false rep)
  cases source with
  | register => exact general
  | constant =>
    cases has
    simp only [logicOperand]
    split
    next found =>
      have ⟨_, _, mask⟩ := asBitmask_sound found
      refine .result ?_ free (after s true rep) (by simp [Instruction.Encodable, *])
      rw [execute, mask, Option.bind_eq_bind, Option.bind_some, LogicOp.apply_w, ← rep.getA,
        UInt32.toUInt32_toUInt64]
      rfl
    next => exact general

/-- A result without flags, written to one of the filter's registers. -/
theorem Represents.result {immediate result} (rep : Represents env state s) (register)
    (is : result = (value.toUInt64, none)) :
    Represents env (state.set value register)
      (s.setResult immediate (allocate register) result) := by
  have := rep.set register value
  cases immediate <;> simpa [is, State.setResult, State.set32, State.set] using this

/-- One instruction that writes one of the filter's registers. -/
theorem Represents.writes {i} (rep : Represents env state s) (register)
    (executes : execute s i = some (s.set32 (allocate register) value))
    (fits : i.Encodable := by trivial) (straight : i.isBranch = false := by rfl) :
    Computes [i] s (Represents env (state.set value register)) :=
  .set executes allocate_ne_18 (rep.set register value) fits straight

theorem computes_arithmetic {op : Bpf.AluOp} (rep : Represents env state s)
    (has : state.operand source = some value)
    (small : op.shifts → source = .constant value → value < 32) :
    Computes (arithmetic op source) s (Represents env (state.set (op.apply state.a value) .a)) := by
  cases op
  case add | sub =>
    refine computes_addOperand (register := .a) rep rfl has (by decide)
      (fun _ _ rep => rep.result .a ?_) (fun _ => rep.result .a ?_) <;>
      simp only [AddOp.apply, Width.truncate, Bpf.AluOp.apply, UInt64.toUInt32_add,
        UInt64.toUInt32_sub, UInt32.toUInt32_toUInt64, UInt32.sub_neg, UInt32.add_neg_eq_sub]
  case and | or | xor =>
    refine computes_logicOperand rep has (by decide) fun _ _ rep => rep.result .a ?_
    simp [LogicOp.apply, Width.truncate, Bpf.AluOp.apply]
  case mul | div =>
    rw [arithmetic]
    refine computes_withRegister rep has fun s m rep holds _ => rep.writes .a ?_
    have : s.get32 zr = 0 := rfl
    simp [execute, rep.getA, holds, this, BinaryOp.apply, Bpf.AluOp.apply, allocate]
  case mod =>
    rw [arithmetic]
    refine computes_withRegister rep has fun s m rep holds other => ?_
    refine .set (d := spare') (value := (state.a / value).toUInt64)
      (by rw [execute, rep.getA, holds]; rfl) (by decide) ((rep.spare _).writes .a ?_)
    have read (quotient : UInt32) : (s.set spare' quotient.toUInt64).get32 spare' = quotient ∧
        (s.set spare' quotient.toUInt64).get32 m = s.get32 m := by
      simp [State.get32, State.get, other]
    rw [execute, (rep.spare _).getA, (read _).1, (read _).2, holds, Jit.sub_div_mul]; rfl
  case lsh | rsh =>
    cases source with
    | register => exact rep.writes .a (by rw [execute, rep.getA, rep.get has]; rfl)
    | constant =>
      cases has
      have : value.toNat < 32 := small rfl rfl
      refine rep.writes .a ?_ (by simp only [Instruction.Encodable]; omega)
      rw [execute, rep.getA, ← value.ofNat_toNat]
      generalize value.toNat = count at this
      have amounts : ∀ count < 32, 31 - UInt32.ofNat (31 - count) = .ofNat count ∧
          (UInt32.ofNat count + .ofNat ((32 - count) % 32)).toNat % 32 = 0 ∧
          (UInt32.ofNat count).toNat = count := by decide
      have ⟨dropped, rotated, exact⟩ := amounts count this
      have unshifted (a b : UInt32) (h : b.toNat % 32 = 0) : a >>> b = a := by
        simp [← UInt32.toNat_inj, h]
      simp only [exact, dropped, unshifted _ _ rotated, Bpf.AluOp.apply, allocate,
        UInt32.reduceOfNat, UInt32.sub_self, UInt32.shiftLeft_zero, UInt32.zero_add]

/-- The carry and zero flags are all that an unsigned comparison needs. -/
theorem Represents.compared {immediate a b} {result : UInt64 × Option Flags}
    (rep : Represents env state s)
    (sets : ∃ flags, result.2 = some flags ∧ (flags.z ↔ a = b) ∧ (flags.c ↔ b ≤ a)) :
    Represents env { state with flags := Jit.compared a b } (s.setResult immediate zr result) := by
  obtain ⟨_, _⟩ := result
  obtain ⟨flags, rfl, _, _⟩ := sets
  refine rep.setFlags (flags := flags) fun condition outcome known => ?_
  cases condition <;> cases known <;> simp only [flag] <;> grind

theorem computes_compare (rep : Represents env state s) (has : state.operand source = some value) :
    Computes (operation (.compare source)) s
      (Represents env { state with flags := Jit.compared state.a value }) := by
  have := state.a.toNat_lt; have := value.toNat_lt
  refine computes_addOperand (register := .a) rep rfl has (by decide)
    (fun _ _ rep => rep.compared ⟨_, rfl, ?_⟩) (fun nonzero => rep.compared ⟨_, rfl, ?_⟩)
  all_goals
    simp only [Width.truncate, Width.size, UInt32.toUInt32_toUInt64, UInt64.toUInt32_add,
      UInt64.toUInt32_sub, beq_iff_eq, decide_eq_true_eq, ge_iff_le, ne_eq, ← UInt64.toNat_inj,
      ← UInt32.toNat_inj, UInt64.le_iff_toNat_le, UInt32.le_iff_toNat_le, UInt32.toNat_toUInt64,
      UInt32.toNat_add, UInt32.toNat_sub, UInt32.toNat_neg, UInt32.size, UInt32.reduceToNat,
      UInt64.reduceToNat, and_true] at *
    omega

theorem subs_zero (a b : UInt64) : ∃ flags : Flags, flags.z = (a.toUInt32 == b.toUInt32) ∧
    AddOp.subs.apply .w a b = ((a.toUInt32 - b.toUInt32).toUInt64, some flags) := by
  simp only [AddOp.apply, Width.truncate, UInt64.toUInt32_sub, UInt32.toUInt32_toUInt64]
  refine ⟨_, Bool.eq_iff_iff.2 ?_, rfl⟩
  simp only [beq_iff_eq]
  exact (UInt32.toUInt64_inj (b := 0)).trans (by grind)

theorem computes_either {low gap : UInt32} (rep : Represents env state s) (small : low < 0x1000)
    (near : gap < 32) : Computes (operation (.either low gap)) s
      (Represents env (state.decide .eq (state.a == low || state.a == low + gap))) := by
  have a : (s.registers regA).toUInt32 = state.a := rep.a
  have constant (value : UInt32) : (UInt64.ofNat value.toNat).toUInt32 = value := by simp
  obtain ⟨flags, isLow, first⟩ := subs_zero (s.registers regA) (.ofNat low.toNat)
  obtain ⟨_, isHigh, second⟩ := subs_zero (state.a - low).toUInt64 (.ofNat gap.toNat)
  simp only [a, constant, UInt32.toUInt32_toUInt64] at isLow isHigh first second
  have kept := rep.spare (r := spare) (state.a - low).toUInt64
  refine .result (congrArg (fun it => some (s.setResult true spare it)) first) (by decide)
    (.result rfl (by decide) ?_ near) small
  have read : (s.setResult true spare ((state.a - low).toUInt64, some flags)).get spare =
      (state.a - low).toUInt64 := rfl
  rw [read, second]
  split <;> rename_i zero <;> refine kept.decide ?_ <;>
    simp only [State.setResult, isLow] at zero <;> simp only [flag] <;> grind

theorem computes_test (rep : Represents env state s) (has : state.operand source = some value) :
    Computes (operation (.test source)) s
      (Represents env (state.decide .set (state.a &&& value != 0))) := by
  refine computes_logicOperand rep has (by decide) fun s _ rep => rep.decide ?_
  simp only [flag, Width.truncate, UInt64.toUInt32_and, UInt32.toUInt32_toUInt64, bne]
  congr 1
  exact Bool.eq_iff_iff.2 (by simp only [beq_iff_eq]; exact UInt32.toUInt64_inj (b := 0))

end Surety.Arm64
