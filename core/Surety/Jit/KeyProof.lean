module

public import Surety.Jit.Blind

/-! The keys of blinding differ from each other, and a uniform seed makes each of them uniform. -/

public section

namespace Surety.Jit

theorem scramble_injective {a b : UInt32} (same : scramble a = scramble b) : a = b := by
  have fold {a b : UInt32} (same : a ^^^ a >>> 16 = b ^^^ b >>> 16) : a = b := by
    have twice (value : UInt32) : (value ^^^ value >>> 16) ^^^ (value ^^^ value >>> 16) >>> 16 =
        value := by
      have gone : value >>> 16 >>> 16 = 0 := by
        have := value.toNat_lt
        rw [← UInt32.toNat_inj]; simp [Nat.shiftRight_eq_div_pow]; omega
      rw [UInt32.shiftRight_xor, gone, UInt32.xor_zero, UInt32.xor_assoc, UInt32.xor_self,
        UInt32.xor_zero]
    rw [← twice a, same, twice]
  have multiply {a b factor : UInt32} (inverse) (undoes : factor * inverse = 1)
      (same : a * factor = b * factor) : a = b := by
    rw [← UInt32.mul_one a, ← undoes, ← UInt32.mul_assoc, same, UInt32.mul_assoc, undoes,
      UInt32.mul_one]
  exact fold (multiply 0xa5cb9243 (by decide) (fold (multiply 0x7ed1b41d (by decide) (fold same))))

/-- Under any seed, different constants get different keys. -/
theorem key_injective {seed : UInt64} {first second : Nat}
    (small : first < 2 ^ 32 ∧ second < 2 ^ 32)
    (same : key seed first = key seed second) : first = second := by
  have := congrArg UInt32.toNat
    ((UInt32.add_right_inj _).mp (scramble_injective ((UInt32.xor_left_inj _).mp same)))
  simp at this
  omega

/-- If `member` lists the numbers below `bound` that pass a test, each once, it counts them. -/
private theorem countP_range {test : Nat → Bool} {bound count : Nat} (member : Nat → Nat)
    (distinct : ∀ i j, i < j → j < count → member i ≠ member j)
    (complete : ∀ n, n < bound ∧ test n ↔ ∃ i < count, member i = n) :
    (List.range bound).countP test = count := by
  have once : ((List.range count).map member).Nodup :=
    List.pairwise_map.mpr <| List.pairwise_lt_range.imp_of_mem fun _ inside less =>
      distinct _ _ less (List.mem_range.mp inside)
  have same := (List.perm_ext_iff_of_nodup (List.nodup_range.filter test) once).mpr fun n => by
    simpa only [List.mem_filter, List.mem_range, List.mem_map] using complete n
  rw [List.countP_eq_length_filter, same.length_eq, List.length_map, List.length_range]

/-- Whatever the seed's lower half is, just one upper half gives the key a chosen value. -/
theorem key_eq_iff {seed index : Nat} {value : UInt32} (small : seed < 2 ^ 64) :
    key (.ofNat seed) index = value ↔
      seed / 2 ^ 32 = (scramble (.ofNat (seed % 2 ^ 32) + .ofNat index) ^^^ value).toNat := by
  have lower : (UInt64.ofNat seed).toUInt32 = .ofNat (seed % 2 ^ 32) := by
    rw [← UInt32.toNat_inj]; simp
  have upper : (UInt64.ofNat seed >>> 32).toUInt32.toNat = seed / 2 ^ 32 := by
    simp [Nat.shiftRight_eq_div_pow]; omega
  rw [key, lower, ← upper, UInt32.toNat_inj]
  constructor <;> intro same
  · rw [← same, ← UInt32.xor_assoc, UInt32.xor_self, UInt32.zero_xor]
  · rw [same, ← UInt32.xor_assoc, UInt32.xor_self, UInt32.zero_xor]

/-- Each value of each key comes from equally many seeds. -/
theorem key_uniform (index : Nat) (value : UInt32) :
    (List.range (2 ^ 64)).countP (fun seed => key (.ofNat seed) index = value) = 2 ^ 32 := by
  obtain ⟨upper, small, gives⟩ : ∃ upper : Nat → Nat, (∀ lower, upper lower < 2 ^ 32) ∧
      ∀ seed < 2 ^ 64, key (.ofNat seed) index = value ↔ seed / 2 ^ 32 = upper (seed % 2 ^ 32) :=
    ⟨fun lower => (scramble (.ofNat lower + .ofNat index) ^^^ value).toNat,
      fun _ => UInt32.toNat_lt _, fun _ => key_eq_iff⟩
  refine countP_range (fun lower => 2 ^ 32 * upper lower + lower) (by omega) fun seed => ?_
  rw [decide_eq_true_eq]
  constructor
  · intro ⟨inside, same⟩
    have := (gives seed inside).mp same
    exact ⟨seed % 2 ^ 32, by omega, by omega⟩
  · intro ⟨lower, _, halves⟩
    have := small lower
    refine ⟨by omega, (gives seed (by omega)).mpr ?_⟩
    rw [show seed % 2 ^ 32 = lower by omega]
    omega

end Surety.Jit
