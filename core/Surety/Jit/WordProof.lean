module

public import Surety.Jit.MemoryProof

/-! Facts about addresses that wrap around, and about loads and stores in either byte order. -/

@[expose] public section

namespace Surety

namespace WordSize

variable {word : WordSize} {a b : UInt64}

@[simp] theorem wrap_bits64 : bits64.wrap a = a := rfl

theorem wrap_bits32 : bits32.wrap a = a.toUInt32.toUInt64 := rfl

theorem toNat_wrap : (word.wrap a).toNat = a.toNat % 0x100 ^ word.bytes := by
  have := a.toNat_lt
  cases word <;> simp [wrap, bytes] <;> omega

theorem bytes_eq (word : WordSize) : word.bytes = 4 ∨ word.bytes = 8 := by cases word <;> decide

@[simp] theorem toUInt32_wrap : (word.wrap a).toUInt32 = a.toUInt32 := by
  cases word <;> simp only [wrap, UInt32.toUInt32_toUInt64]

@[simp] theorem wrap_wrap : word.wrap (word.wrap a) = word.wrap a := by
  cases word <;> simp only [wrap, UInt32.toUInt32_toUInt64]

@[simp] theorem wrap_add : word.wrap (word.wrap a + b) = word.wrap (a + b) := by
  cases word <;> simp only [wrap, UInt64.toUInt32_add, UInt32.toUInt32_toUInt64]

@[simp] theorem add_wrap : word.wrap (a + word.wrap b) = word.wrap (a + b) := by
  rw [UInt64.add_comm, wrap_add, UInt64.add_comm]

@[simp] theorem wrap_sub : word.wrap (word.wrap a - b) = word.wrap (a - b) := by
  simp only [UInt64.sub_eq_add_neg, wrap_add]

/-- Below a number that fits, every number fits. -/
theorem wrap_of_le (fits : word.wrap b = b) (le : a.toNat ≤ b.toNat) : word.wrap a = a := by
  rw [← UInt64.toNat_inj, toNat_wrap] at fits ⊢
  cases word <;> simp only [bytes] at fits ⊢ <;> omega

theorem dvd_wrap {alignment : Nat} (small : alignment ∣ 2 ^ 32) :
    alignment ∣ (word.wrap a).toNat ↔ alignment ∣ a.toNat := by
  rw [toNat_wrap, Nat.dvd_mod_iff (Nat.dvd_trans small (by cases word <;> decide))]

end WordSize

variable {order : ByteOrder} {word : WordSize} {count : Nat}

@[simp] theorem ByteOrder.length_arrange {α} {parts : List α} :
    (order.arrange parts).length = parts.length := by cases order <;> simp [arrange]

@[simp] theorem Machine.length_bytes {machine : Machine} {value} :
    (machine.bytes value count).length = count := by simp [Machine.bytes]

theorem toNat_joinHalves {high low : UInt32} :
    (joinHalves high low).toNat = 2 ^ 32 * high.toNat + low.toNat := by
  have := high.toNat_lt; have := low.toNat_lt
  simp [joinHalves]
  omega

@[simp] theorem toUInt32_joinHalves {high low : UInt32} : (joinHalves high low).toUInt32 = low := by
  have := low.toNat_lt
  rw [← UInt32.toNat_inj, UInt64.toNat_toUInt32, toNat_joinHalves]
  omega

@[simp] theorem signBit_le_joinHalves {high low : UInt32} :
    0x8000000000000000 ≤ joinHalves high low ↔ 0x80000000 ≤ high := by
  have := low.toNat_lt
  simp only [UInt64.le_iff_toNat_le, UInt32.le_iff_toNat_le, toNat_joinHalves, UInt64.reduceToNat,
    UInt32.reduceToNat]
  omega

theorem joinHalves_split (value : UInt64) :
    joinHalves (value / 0x100000000).toUInt32 value.toUInt32 = value := by
  have := value.toNat_lt
  simp only [← UInt64.toNat_inj, toNat_joinHalves, UInt64.toNat_toUInt32, UInt64.toNat_div,
    UInt64.reduceToNat]
  omega

theorem toNat_valueOf_cons {byte} {rest : List UInt8} (short : rest.length < 8)
    (small : (valueOf rest).toNat < 0x100 ^ rest.length) :
    (valueOf (byte :: rest)).toNat = byte.toNat + 0x100 * (valueOf rest).toNat := by
  have := byte.toNat_lt
  have : 0x100 ^ rest.length ≤ 0x100 ^ 7 := Nat.pow_le_pow_right (by decide) (by omega)
  simp [valueOf]
  omega

/-- Up to eight bytes can be told from their number. -/
theorem bytesOf_valueOf {bytes : List UInt8} (short : bytes.length ≤ 8) :
    (valueOf bytes).toNat < 0x100 ^ bytes.length ∧
      bytesOf (valueOf bytes).toNat bytes.length = bytes := by
  induction bytes with
  | nil => exact ⟨by decide, rfl⟩
  | cons byte rest ih =>
    obtain ⟨small, same⟩ := ih (Nat.le_of_succ_le short)
    have := byte.toNat_lt
    rw [toNat_valueOf_cons short small, List.length_cons, bytesOf, Nat.pow_succ,
      show (byte.toNat + 0x100 * (valueOf rest).toNat) / 0x100 = (valueOf rest).toNat by
        omega, same]
    exact ⟨by omega, congrArg (· :: rest) (by rw [← UInt8.toNat_inj, UInt8.toNat_ofNat']; omega)⟩

theorem reverseBytes_valueOf {bytes : List UInt8} (length : bytes.length = count)
    (short : count ≤ 8) : reverseBytes (valueOf bytes) count = valueOf bytes.reverse := by
  subst length
  rw [reverseBytes, (bytesOf_valueOf short).2]

namespace Memory

variable {memory old new : Memory} {address floor value : UInt64}

@[simp] theorem loadIn_little : memory.loadIn .little = memory.load := rfl

@[simp] theorem storeIn_little : memory.storeIn .little = memory.store := rfl

/-- What carries a load over to another memory does so in either order. -/
theorem loadIn_of_load (loads : old.loadIn order address count = some value)
    (carries : ∀ {raw}, old.load address count = some raw → new.load address count = some raw) :
    new.loadIn order address count = some value := by
  cases order
  · exact carries loads
  · obtain ⟨raw, loads, same⟩ := Option.map_eq_some_iff.mp loads
    exact Option.map_eq_some_iff.mpr ⟨raw, carries loads, same⟩

theorem HasData.loadIn {bytes : List UInt8} (has : memory.HasData address (order.arrange bytes))
    (short : bytes.length ≤ 8) :
    memory.loadIn order address bytes.length = some (valueOf bytes) := by
  have loads := has.load
  rw [ByteOrder.length_arrange] at loads
  cases order
  · exact loads
  · simp [Memory.loadIn, loads, ByteOrder.arrange, reverseBytes_valueOf List.length_reverse short]

theorem HasData.number {machine : Machine} {value : Nat}
    (has : memory.HasData address (machine.bytes value count)) (short : count ≤ 8) :
    memory.loadIn machine.byteOrder address count = some (.ofNat (value % 0x100 ^ count)) := by
  simpa [valueOf_bytesOf] using HasData.loadIn has (by simpa)

/-- A store to granted bytes succeeds, changes only them, and can be read back. -/
theorem storeIn_spec (memory : Memory) (order : ByteOrder) (address value : UInt64) (count : Nat)
    (short : count ≤ 8) (inside : address.toNat + count < 2 ^ 64)
    (granted : ∀ other : UInt64, address.toNat ≤ other.toNat → other.toNat < address.toNat + count →
      memory.writable other = true ∧ memory.readable other = true) :
    ∃ new, memory.storeIn order address value count = some new ∧ memory.Changes new address count ∧
      new.loadIn order address count = some (.ofNat (value.toNat % 0x100 ^ count)) := by
  rw [← valueOf_bytesOf]
  cases order
  · exact store_spec memory address value count inside granted
  · obtain ⟨new, stores, changes, loads⟩ :=
      store_spec memory address (reverseBytes value count) count inside granted
    have same := (bytesOf_valueOf (bytes := (bytesOf value.toNat count).reverse) (by simpa)).2
    rw [List.length_reverse, length_bytesOf] at same
    rw [reverseBytes, same] at loads
    exact ⟨new, stores, changes, by
      simp [loadIn, loads, reverseBytes_valueOf (count := count) (bytes := List.reverse _) _ short]⟩

theorem Keeps.within (keeps : old.Keeps new floor) (within : old.Within word) :
    new.Within word := by
  rwa [Within, keeps.readable, keeps.executable]

/-- Code is at an address that fits, unless it is empty. -/
theorem HasCode.wrap {bytes} (has : memory.HasCode address bytes) (within : memory.Within word) :
    memory.HasCode (word.wrap address) bytes := by
  cases bytes
  · trivial
  · rwa [within _ (.inr has.1.2.1)]

/-- So is whatever can be loaded. -/
theorem Within.of_load (within : memory.Within word)
    (loads : memory.loadIn order address count = some value) (some : 0 < count := by omega) :
    word.wrap address = address := by
  obtain ⟨count, rfl⟩ := Nat.exists_eq_succ_of_ne_zero (Nat.ne_of_gt some)
  refine within _ (.inl ?_)
  cases order <;> grind [loadIn, load]

end Memory

end Surety
