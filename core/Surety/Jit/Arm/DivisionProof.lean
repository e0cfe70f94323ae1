module

public import Surety.Jit.Arm.RunProof

/-! Division is right, with `udiv` and without. -/

public section

namespace Surety.Arm

variable {divides counts : Bool} {s now : State} {dividend divisor : UInt32}

/-- The division that started in `s` has `count` bits of the quotient left to find. -/
structure Dividing (counts : Bool) (dividend divisor : UInt32) (s : State) (count : Nat)
    (now : State) : Prop where
  /-- Only A and the spare register have changed. -/
  same : now.memory = s.memory ∧ ∀ r, r ≠ regA → r ≠ spare → now.registers r = s.registers r
  /-- T is the divisor. -/
  t : now.registers regT = divisor
  /-- What is left of the dividend has no more bits of quotient than that. -/
  left : (now.registers regA).toNat < divisor.toNat * 2 ^ count
  /-- The rest of it is accounted for. -/
  taken : ∃ quotient, dividend.toNat = (now.registers regA).toNat + divisor.toNat * quotient ∧
    (counts → now.registers spare = .ofNat quotient)

theorem weight_eq : ∀ bit < 32, rotated (1 + bit % 2) ((16 - bit / 2) % 16) = .ofNat (2 ^ bit) := by
  decide

theorem computes_longDivision {count} (few : count ≤ 32)
    (dividing : Dividing counts dividend divisor s count now) :
    Computes divides (longDivision counts count) now (Dividing counts dividend divisor s 0) := by
  induction count generalizing now with
  | zero => exact dividing
  | succ bit ih =>
    obtain ⟨⟨memory, same⟩, t, left, quotient, sum, counted⟩ := dividing
    have := (now.registers 0).toNat_lt
    have count : bit % 2 ^ 32 % 32 = bit := by omega
    generalize compared : (if bit = 0 then plain regA else .shifted regA .lsr bit) = operand
    have ⟨fits, shifted⟩ : operand.Encodable ∧
        (operand.value now.registers).toNat = (now.registers 0).toNat / 2 ^ bit := by
      split at compared <;> subst compared
      · simp [*]
      · simp [Nat.shiftRight_eq_div_pow, -Nat.reducePow, -Nat.mod_mod_of_dvd, *]; omega
    have tests : Condition.ls.holds (flagsOf (divisor - operand.value now.registers)
        (decide (divisor ≥ operand.value now.registers))) =
        some (decide (divisor.toNat * 2 ^ bit ≤ (now.registers 0).toNat)) := by
      simp only [← Nat.le_div_iff_mul_le (Nat.two_pow_pos bit), ← shifted, ← UInt32.le_iff_toNat_le]
      simp [flagsOf]
      grind
    simp only [regA, regT, spare, Nat.pow_succ, ← Nat.mul_assoc] at left sum t counted same
    rw [longDivision, compared]
    refine ⟨⟨by decide, fits⟩, rfl, _, rfl, ⟨rfl, .inl rfl⟩, ?_⟩
    simp only [regT, t]
    generalize flagsOf .. = flags at tests
    have encodable : bit < 32 ∧ 1 + bit % 2 < 256 ∧ (16 - bit / 2) % 16 < 16 := by omega
    by_cases goes : divisor.toNat * 2 ^ bit ≤ (now.registers 0).toNat
    · have less : (now.registers 0 - divisor <<< .ofNat bit).toNat + divisor.toNat * 2 ^ bit =
          (now.registers 0).toNat := by
        simp only [UInt32.toNat_sub, UInt32.toNat_shiftLeft, UInt32.toNat_ofNat', count,
          Nat.shiftLeft_eq]
        omega
      cases counts <;> simp [-Condition.holds, tests, goes, encodable, t, weight_eq] <;>
        refine ih (by omega) ⟨⟨memory, by simp +contextual [same]⟩, t, by simp; omega,
          quotient + 2 ^ bit, by simp [Nat.mul_add]; omega, by simp [counted]⟩
    · have next := ih (now := { now with flags }) (by omega)
        ⟨⟨memory, same⟩, t, Nat.not_le.mp goes, quotient, sum, counted⟩
      cases counts <;> simpa [-Condition.holds, tests, goes, encodable] using next

theorem Dividing.start (nonzero : divisor ≠ 0) (t : s.registers regT = divisor)
    (zero : counts → s.registers spare = 0) :
    Dividing counts (s.registers regA) divisor s 32 s := by
  have := (s.registers regA).toNat_lt
  have : divisor.toNat ≠ 0 := fun zero => nonzero (UInt32.toNat_inj.mp zero)
  exact ⟨⟨rfl, fun _ _ _ => rfl⟩, t, by omega, 0, rfl, zero⟩

theorem Dividing.done (dividing : Dividing counts dividend divisor s 0 now) :
    now.registers regA = dividend % divisor ∧
      (counts → now.registers spare = dividend / divisor) := by
  obtain ⟨-, -, left, quotient, sum, counted⟩ := dividing
  rw [Nat.pow_zero, Nat.mul_one] at left
  have ⟨divided, remains⟩ := (Nat.div_mod_unique (by omega)).mpr ⟨sum.symm, left⟩
  exact ⟨UInt32.toNat_inj.mp remains.symm, fun counts => by
    rw [counted counts, ← divided, ← UInt32.toNat_div, UInt32.ofNat_toNat]⟩

theorem computes_divide {env : Jit.Env (design divides).machine} {state : Jit.State}
    (quotient : Bool)
    (rep : Represents env state s) (has : state.t = some divisor) (nonzero : divisor ≠ 0) :
    Computes divides (divide divides quotient) s (Represents env
      (state.clobber.set (if quotient then state.a / divisor else state.a % divisor) .a)) := by
  refine rep.computes rfl fun ⟨a, x, t, _⟩ => ?_
  replace t := t _ has
  simp only [allocate, regA, regT, regX] at a x t
  cases divides <;> cases quotient <;> rw [divide]
  · refine (computes_longDivision (Nat.le_refl _) (.start (counts := false) nonzero t nofun)).mono
      fun _ dividing => ?_
    simp +contextual [allocate, dividing.same, show _ = _ from dividing.done.1, a, x]
  · refine ⟨by simp, rfl, s.set 2 0, by simp, ⟨rfl, .inl rfl⟩, .append <|
      (computes_longDivision (Nat.le_refl _) (.start (s := s.set 2 0) nonzero t fun _ => rfl)).mono
        fun _ dividing => ?_⟩
    simp +contextual [allocate, dividing.same, show _ = _ from dividing.done.2 rfl, a, x]
  all_goals simp +contextual [allocate, a, x, t, Jit.sub_div_mul]

theorem length_divide (divides quotient) : (divide divides quotient).length ≤ 98 := by
  cases divides <;> cases quotient <;> decide

end Surety.Arm
