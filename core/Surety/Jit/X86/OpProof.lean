module

public import Surety.Jit.X86.RepresentsProof

/-! The code of each operation does what the operation means. -/

public section

namespace Surety.Jit.X86

open Surety.X86 (machine execute extend32 Width Convention)

variable {convention : Convention} {word : WordSize} {env : Env (machine convention)}
  {old : State} {concrete : Processor} {source : Operand}
  {value : UInt32}

attribute [local simp] execute Surety.X86.State.read Surety.X86.State.set Surety.X86.State.get32
  Surety.X86.State.compute32 Surety.X86.State.address Width.truncate Width.bytes
  Surety.X86.BinaryOp.apply State.set State.clobber State.decide State.operand State.get low

-- Results are computed in 32 bits and then widened; the simplifier must not widen the operands.
attribute [-simp] UInt32.toUInt64_add UInt32.toUInt64_sub UInt32.toUInt64_mul UInt32.toUInt64_div
  UInt32.toUInt64_mod UInt32.toUInt64_neg UInt32.toUInt64_shiftLeft UInt32.toUInt64_shiftRight

theorem Holds.get {register} (holds : Holds old concrete) (reads : old.get register = some value) :
    (concrete.registers (low register).register).toUInt32 = value := by
  obtain ⟨a, x, t, -⟩ := holds
  cases register <;> simp_all

theorem move_performs {target} (reads : old.operand source = some value) :
    Performs (allocation convention) env (move (low target) source) old
      (old.set value target) concrete := by
  have cells : (old.set value target).cells = old.cells := by cases target <;> rfl
  cases source with
  | register source =>
    refine (encodes_mov ..).plain.performs cells fun _ holds => ?_
    have ⟨a, x, t, _⟩ := holds
    have := holds.get reads
    generalize (low source).register = source at *
    cases target <;> simp +contextual [Holds, a, x, t, this]
  | constant constant =>
    cases reads
    rw [move]
    split
    · refine (encodes_arithmetic ..).plain.performs cells fun _ ⟨a, x, t, _⟩ => ?_
      cases target <;> simp +contextual [Holds, *]
    · refine (encodes_movConstant ..).plain.performs cells fun _ ⟨a, x, t, _⟩ => ?_
      cases target <;> simp +contextual [Holds, a, x, t]

/-- The processor's operand for one of ours. -/
def operand : Operand → Surety.X86.Operand
  | .constant value => .immediate (extend32 value)
  | .register register => .register (low register).register

theorem Holds.read (holds : Holds old concrete) (reads : old.operand source = some value) :
    concrete.read word .dword (operand source) = some value.toUInt64 := by
  cases source
  · cases reads; simp [operand]
  · simp only [operand, Surety.X86.State.read, Width.truncate, holds.get reads]

theorem encodes_accumulate (op source) :
    Encodes word (accumulate op source)
      (.binary op.op .dword (.register .rax) (operand source)) := by
  cases source
  · exact encodes_arithmeticConstant ..
  · exact encodes_arithmetic ..

theorem execute_div {divisor} (high : concrete.get32 .rdx = 0)
    (nonzero : concrete.get32 divisor ≠ 0) :
    execute word concrete (.div divisor) =
      (concrete.compute32 .rax (concrete.get32 .rax / concrete.get32 divisor)).compute32 .rdx
        (concrete.get32 .rax % concrete.get32 divisor) := by
  rw [execute, high, UInt32.toNat_zero, Nat.mul_zero, Nat.zero_add, ← UInt32.toNat_div,
    ← UInt32.toNat_mod, UInt32.ofNat_toNat, UInt32.ofNat_toNat]
  exact if_neg fun trap => trap.elim (fun zero => nonzero (UInt32.toNat_inj.mp zero))
    (Nat.not_le.mpr (UInt32.toNat_lt _))

theorem divide_spec (source : Operand) :
    ∃ instructions, Assembles word (divide source) instructions ∧
    ∀ {old concrete value}, Holds old concrete → old.operand source = some value → value ≠ 0 →
      ∃ final, instructions.foldlM (execute word) concrete = some final ∧
        final.get32 .rax = old.a / value ∧ final.get32 .rdx = old.a % value ∧
        final.get32 .rcx = old.x := by
  have divides {concrete : Processor} {divisor value} (apart : divisor ≠ .rdx)
      (held : concrete.get32 divisor = value) (nonzero : value ≠ 0) :
      ∃ final, [.binary .xor .dword (.register .rdx) (.register .rdx),
        .div divisor].foldlM (execute word)
          concrete = some final ∧ final.get32 .rax = concrete.get32 .rax / value ∧
        final.get32 .rdx = concrete.get32 .rax % value ∧
          final.get32 .rcx = concrete.get32 .rcx := by
    subst held
    obtain ⟨cleared, clears, same⟩ : ∃ cleared, execute word concrete
        (.binary .xor .dword (.register .rdx) (.register .rdx)) = some cleared ∧
        ∀ other, cleared.get32 other = if other = .rdx then 0 else concrete.get32 other :=
      ⟨_, rfl, fun other => by by_cases other = .rdx <;> simp [*]⟩
    simp only [List.foldlM_cons, clears, Option.bind_eq_bind, Option.bind_some]
    rw [execute_div (same _) (by rwa [same, if_neg apart]), same, same, if_neg apart]
    exact ⟨_, rfl, by simpa using same .rcx⟩
  cases source with
  | constant value =>
    refine ⟨_, (encodes_movConstant ..).plain.append
      ((encodes_arithmetic ..).plain.append (encodes_div .esi).plain), ?_⟩
    rintro old concrete _ ⟨a, x, -⟩ ⟨⟩ nonzero
    obtain ⟨final, executes, results⟩ := divides (divisor := .rsi) (value := value)
      (concrete := concrete.set .rsi (Width.dword.truncate (extend32 value))) nofun (by simp)
        nonzero
    refine ⟨final, ?_, by simpa [a, x] using results⟩
    rw [List.foldlM_append]
    exact Option.bind_eq_some_iff.mpr ⟨_, rfl, executes⟩
  | register divisor =>
    refine ⟨_, (encodes_arithmetic ..).plain.append (encodes_div _).plain, ?_⟩
    intro old concrete value holds reads nonzero
    rw [← holds.1, ← holds.2.1]
    exact divides (by cases divisor <;> decide) (holds.get reads) nonzero

theorem shift_performs {op : Surety.X86.ShiftOp} (reads : old.operand source = some value)
    (small : source = .constant value → value < 32) :
    Performs (allocation convention) env (shift op source) old (old.clobber.set
      (match op with | .shl => old.a <<< value | .shr => old.a >>> value) .a) concrete := by
  match source with
  | .constant _ =>
    cases reads
    have : value.toUInt8.toUInt32 = value := by
      have := UInt32.lt_iff_toNat_lt.mp (small rfl)
      rw [← UInt32.toNat_inj]; simp at this ⊢; omega
    refine (encodes_shiftConstant ..).plain.performs rfl fun _ ⟨a, x, _⟩ => ?_
    cases op <;> simp [-UInt32.toUInt32_toUInt8, Holds, a, x, this]
  | .register .x =>
    cases reads
    refine (encodes_shift _).plain.performs rfl fun _ ⟨a, x, _⟩ => ?_
    cases op <;> simp [Holds, a, x]
  | .register .a | .register .t =>
    refine ((encodes_mov ..).plain.append ((encodes_mov ..).plain.append
      ((encodes_shift _).plain.append (encodes_mov ..).plain))).performs rfl fun _ holds => ?_
    rw [State.operand] at reads
    have count := holds.get reads
    obtain ⟨a, x, -⟩ := holds
    simp at count
    cases op <;> simp [-UInt64.toUInt64_toUInt32, Holds, ← a, x, ← count]

theorem alu_performs {op : Bpf.AluOp} (reads : old.operand source = some value)
    (safe : ¬(op.divides ∧ value = 0 ∨ op.shifts ∧ source = .constant value ∧ value ≥ 32)) :
    Performs (allocation convention) env (alu source op) old
      (old.clobber.set (op.apply old.a value) .a)
      concrete := by
  cases op <;> simp [Bpf.AluOp.divides, Bpf.AluOp.shifts] at safe
  case lsh => exact shift_performs (op := .shl) reads safe
  case rsh => exact shift_performs (op := .shr) reads safe
  case div =>
    obtain ⟨_, assembles, divides⟩ := divide_spec (word := convention.word) source
    refine assembles.performs rfl fun _ holds => ?_
    obtain ⟨final, executes, quotient, -, x⟩ := divides holds reads safe
    exact ⟨final, executes, quotient, x, nofun, nofun⟩
  case mod =>
    obtain ⟨_, assembles, divides⟩ := divide_spec (word := convention.word) source
    refine (assembles.append (encodes_mov ..).plain).performs rfl fun _ holds => ?_
    obtain ⟨final, executes, -, remainder, x⟩ := divides holds reads safe
    rw [List.foldlM_append, executes]
    exact ⟨_, rfl, (UInt32.toUInt32_toUInt64 _).trans remainder, x, nofun, nofun⟩
  case mul =>
    have encodes : Encodes convention.word (alu source .mul)
        (.imul .rax (.register .rax) (operand source)) := by
      cases source
      · exact encodes_imulConstant _
      · exact encodes_imul _
    refine encodes.plain.performs rfl fun _ holds => ?_
    simp only [List.foldlM, execute, holds.read reads]
    simp [Holds, holds.1, holds.2.1, Bpf.AluOp.apply]
  all_goals
    refine (encodes_accumulate _ source).plain.performs rfl fun _ holds => ?_
    simp only [List.foldlM, execute, holds.read reads]
    simp [Holds, holds.1, holds.2.1, Bpf.AluOp.apply]

/-- The flags after a subtraction answer for all three orderings. -/
theorem flag_compared {a b : UInt32} {carry zero sign asked outcome}
    (below : carry = decide (a < b))
    (equal : zero = (a == b)) (known : compared a b asked = some outcome) :
    flag ⟨some carry, some zero, sign⟩ asked = some outcome := by
  subst below equal
  cases asked <;> cases known <;>
    simp [flag, condition, Surety.X86.Condition.holds, UInt32.lt_iff_toNat_lt,
      UInt32.le_iff_toNat_le] <;>
    rw [Bool.eq_iff_iff] <;> simp [← UInt32.toNat_inj] <;> omega

theorem toUInt64_beq_zero (value : UInt32) : (value.toUInt64 == 0) = (value == 0) := by
  rw [Bool.eq_iff_iff, beq_iff_eq, beq_iff_eq]
  exact UInt32.toUInt64_inj (b := 0)

theorem compare_performs (reads : old.operand source = some value) :
    Performs (allocation convention) env (op convention.word (.compare source)) old
      { old with flags := compared old.a value }
      concrete := by
  rw [op]
  split
  next zero =>
    subst zero
    cases reads
    refine (encodes_test _).plain.performs rfl fun _ ⟨a, x, t, _⟩ =>
      ⟨_, rfl, a, x, t, fun _ _ => flag_compared (by simp) ?_⟩
    simp only [Width.truncate, Low.register, a, UInt64.and_self, toUInt64_beq_zero]
  next =>
    refine (encodes_accumulate _ source).plain.performs rfl fun _ holds => ?_
    simp only [List.foldlM, execute, holds.read reads]
    obtain ⟨a, x, t, -⟩ := holds
    refine ⟨_, rfl, a, x, t, fun _ _ => flag_compared ?_ ?_⟩ <;>
      simp only [Surety.X86.BinaryOp.apply, Arithmetic.op, Width.truncate, a, toUInt64_beq_zero]
    · simp
    · rw [Bool.eq_iff_iff]; simp [UInt32.sub_eq_iff_eq_add]

theorem test_performs (reads : old.operand source = some value) :
    Performs (allocation convention) env (op convention.word (.test source)) old
      (old.decide .set (old.a &&& value != 0))
      concrete := by
  have decides {carry zero sign} (equal : zero = (old.a &&& value == 0)) (asked outcome)
      (known : (old.decide .set (old.a &&& value != 0)).flags asked = some outcome) :
      flag ⟨carry, some zero, sign⟩ asked = some outcome := by
    obtain ⟨rfl, ⟨⟩⟩ := Option.ite_none_right_eq_some.mp known
    simp [flag, condition, Surety.X86.Condition.holds, equal, bne]
  have whole {bytes}
      (encodes : Encodes convention.word bytes
        (.binary .test .dword (.register .rax) (operand source))) :
      Performs (allocation convention) env bytes old
        (old.decide .set (old.a &&& value != 0)) concrete := by
    refine encodes.plain.performs rfl fun _ holds => ?_
    simp only [List.foldlM, execute, holds.read reads]
    obtain ⟨a, x, t, -⟩ := holds
    refine ⟨_, rfl, a, x, t, decides ?_⟩
    simp only [Surety.X86.BinaryOp.apply, Width.truncate, a, ← UInt32.toUInt64_and,
      toUInt64_beq_zero]
  cases source with
  | register => exact whole (encodes_test _)
  | constant =>
    cases reads
    rw [op]
    split
    next small =>
      refine (Encodes.plain (decoded := .testAl value.toUInt8) { decodes _ := rfl }).performs rfl
        fun _ ⟨a, x, t, _⟩ => ⟨_, rfl, a, x, t, decides ?_⟩
      have : (old.a &&& value).toNat ≤ value.toNat := Nat.and_le_right
      rw [← UInt64.toUInt8_toUInt32, a, ← UInt32.toUInt8_and, Bool.eq_iff_iff, beq_iff_eq,
        beq_iff_eq, ← UInt8.toNat_inj, ← UInt32.toNat_inj, UInt32.toNat_toUInt8]
      simp [-UInt32.toNat_and, UInt32.lt_iff_toNat_lt] at small ⊢
      omega
    next => exact whole (encodes_testConstant _)

theorem index_performs (reads : old.operand source = some value) :
    Performs (allocation convention) env (op convention.word (.index source)) old
      (old.set (old.x + value) .t) concrete := by
  cases source <;> refine (encodes_lea ..).plain.performs rfl fun _ holds => ?_
  · cases reads
    simp [Holds, holds.1, holds.2.1]
  · have := holds.get reads
    generalize low _ = source at this
    simp [-Low.register, Low.register.eq_4, Holds, holds.1, holds.2.1, this]

theorem recognise_performs {ticket held} (t : old.t = some held) (small : ticket.toNat < 0x80) :
    PerformsIn (allocation convention) env 1 ((backend convention).recognise ticket) old
      (old.decide .eq (held == ticket))
      concrete := by
  have encodes : Encodes convention.word [0x83, 0xfe, ticket.toUInt8]
      (.binary .cmp .dword (.register .rsi) (.immediate (extend32 ticket))) :=
    extend8_of_isSmall (value := ticket) (by simp [isSmall, UInt32.lt_iff_toNat_lt, small]) ▸
      { decodes _ := rfl }
  refine encodes.plain.performsIn rfl (fun _ ⟨a, x, holds, _⟩ =>
    ⟨_, rfl, a, x, holds, fun asked outcome known => ?_⟩) (Nat.le_refl _)
  obtain ⟨rfl, ⟨⟩⟩ := Option.ite_none_right_eq_some.mp known
  simp only [flag, condition, Surety.X86.Condition.holds, Width.truncate, holds _ t,
    toUInt64_beq_zero, Option.map_some, Option.some.injEq]
  rw [Bool.eq_iff_iff]; simp [UInt32.sub_eq_iff_eq_add]

theorem secret_performs {masked key} : Performs (allocation convention) env
    ((backend convention).loadMasked masked ++ (backend convention).unmask key) old
    (old.set (masked ^^^ key) .t) concrete :=
  ((encodes_movConstant ..).plain.append (encodes_unmask _).plain).performs rfl
    fun _ ⟨a, x, _⟩ => by simp [Holds, a, x]

theorem neg_performs :
    Performs (allocation convention) env (op convention.word .neg) old
      (old.clobber.set (-old.a) .a) concrete :=
  (Encodes.plain (bytes := [0xf7, 0xd8]) (decoded := .neg .rax) { decodes _ := rfl }).performs rfl
    fun _ ⟨a, x, _⟩ => by simp [Holds, a, x]

end Surety.Jit.X86
