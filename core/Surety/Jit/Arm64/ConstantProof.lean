module

public import Surety.Jit.Arm64.RunProof

/-! Each way of giving a constant gives that constant. -/

public section

namespace Surety.Arm64

variable {s : State} {d : Register} {value : UInt32} {post : State → Prop}

theorem asBitmask_sound {immr imms} (found : asBitmask value = some (immr, imms)) :
    immr < 32 ∧ imms < 64 ∧ bitmask immr imms = some value := by
  simp only [asBitmask, Option.ite_none_right_eq_some, Option.some.injEq, Prod.mk.injEq] at found
  obtain ⟨checked, rfl, rfl⟩ := found
  exact ⟨Nat.mod_lt _ (by decide), Nat.mod_lt _ (by decide), checked⟩

theorem asAddend_sound {imm shifted} (found : asAddend value = some (imm, shifted)) :
    imm < 0x1000 ∧ UInt64.ofNat (if shifted then imm * 0x1000 else imm) = value.toUInt64 := by
  suffices imm < 0x1000 ∧ (if shifted then imm * 0x1000 else imm) = value.toNat by
    rw [this.2]; exact ⟨this.1, by simp⟩
  simp only [asAddend, UInt32.lt_iff_toNat_lt, ← UInt32.toNat_inj, UInt32.toNat_mod,
    UInt32.toNat_div, UInt32.reduceToNat] at found
  grind

theorem toNat_high_lt (value : UInt32) : (value / 0x10000).toNat < 0x10000 := by
  have := value.toNat_lt
  simp only [UInt32.toNat_div, UInt32.reduceToNat]
  omega

theorem high_add_low (value : UInt32) : value / 0x10000 * 0x10000 + value % 0x10000 = value := by
  have := value.toNat_lt
  simp only [← UInt32.toNat_inj, UInt32.toNat_add, UInt32.toNat_mul, UInt32.toNat_div,
    UInt32.toNat_mod, UInt32.reduceToNat]
  omega

theorem high_eq (low : value % 0x10000 = 0) : value / 0x10000 * 0x10000 = value := by
  simpa [low] using high_add_low value

theorem computes_loadHalves (low : d < 5) (after : post (s.set32 d value)) :
    Computes (loadHalves d value) s post := by
  have : d ≠ 31 := by grind
  refine .set (d := d) (value := (value % 0x10000).toUInt64) ?_ (by grind) ?_
    (Nat.mod_lt _ (by decide))
  · simp only [execute, State.set32, UInt32.ofNat_toNat]; rfl
  refine .set (d := d) (value := value.toUInt64) ?_ (by grind) (by rwa [State.set_set])
    (toNat_high_lt _)
  have twice : value % 0x10000 % 0x10000 = value % 0x10000 := by simp [← UInt32.toNat_inj]
  simp only [execute, State.set32, State.get32, State.get, State.registers_set, this, ne_eq,
    not_false_eq_true, and_self, ↓reduceIte, UInt32.toUInt32_toUInt64, UInt32.ofNat_toNat, twice,
    high_add_low]

theorem computes_loadConstant (low : d < 5) (after : post (s.set32 d value)) :
    Computes (loadConstant d value) s post := by
  have single {i} (fits : i.Encodable) (straight : i.isBranch = false)
      (executes : execute s i = some (s.set32 d value)) : Computes [i] s post :=
    .set executes (by grind) after fits straight
  fun_cases loadConstant d value
  next small => exact single small rfl (by simp [execute])
  next zeros =>
    exact single (toNat_high_lt _) rfl
      (by simp only [execute, UInt32.ofNat_toNat, ↓reduceIte, high_eq zeros])
  next small =>
    exact single small rfl (by simp only [execute, UInt32.ofNat_toNat]; simp)
  next ones =>
    exact single (toNat_high_lt _) rfl
      (by simp only [execute, UInt32.ofNat_toNat, ↓reduceIte, high_eq ones, UInt32.not_not])
  next found =>
    have ⟨_, _, mask⟩ := asBitmask_sound found
    have : d ≠ 31 := by grind
    exact single (by simp [Instruction.Encodable, *]) rfl <| by
      simp [execute, mask, State.setResult, LogicOp.apply, Width.truncate, State.get, State.set32,
        State.set, this]
  next => exact computes_loadHalves low after

theorem length_loadConstant : (loadConstant d value).length ≤ 2 := by
  fun_cases loadConstant d value <;> simp [loadHalves]

end Surety.Arm64
