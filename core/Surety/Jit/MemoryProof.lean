module

public import Surety.Spec.Machine

/-! Facts about loads, stores and fetches that do not depend on the architecture. -/

@[expose] public section

namespace Surety.Memory

variable {memory old new : Memory} {address floor value : UInt64} {count : Nat}

theorem add_ofNat_succ (address : UInt64) (n : Nat) :
    address + .ofNat (n + 1) = address + 1 + .ofNat n := by
  rw [UInt64.ofNat_add, UInt64.add_assoc, UInt64.add_comm 1]; rfl

theorem has_append {granted} {first second : List UInt8} :
    memory.Has granted address (first ++ second) ↔
      memory.Has granted address first ∧
        memory.Has granted (address + .ofNat first.length) second := by
  induction first generalizing address with
  | nil => simp [Has]
  | cons byte rest ih =>
    simp only [List.cons_append, Has, ih, List.length_cons, add_ofNat_succ, and_assoc]

theorem hasCode_append {first second : List UInt8} :
    memory.HasCode address (first ++ second) ↔
      memory.HasCode address first ∧ memory.HasCode (address + .ofNat first.length) second :=
  has_append

theorem hasData_append {first second : List UInt8} :
    memory.HasData address (first ++ second) ↔
      memory.HasData address first ∧ memory.HasData (address + .ofNat first.length) second :=
  has_append

/-- Among items of one size, each is at its place. -/
theorem has_flatMap {α granted size} {bytes : α → List UInt8} {items : List α} {index : Nat} {item}
    (sized : ∀ item, (bytes item).length = size)
    (has : memory.Has granted address (items.flatMap bytes)) (found : items[index]? = some item) :
    memory.Has granted (address + .ofNat (size * index)) (bytes item) := by
  induction items generalizing address index with
  | nil => cases found
  | cons first rest ih =>
    rw [List.flatMap_cons, has_append, sized] at has
    cases index with
    | zero => cases found; simpa using has.1
    | succ index =>
      rw [Nat.mul_succ, Nat.add_comm, UInt64.ofNat_add, ← UInt64.add_assoc]
      exact ih has.2 found

/-- Any run of bytes within data is data. -/
theorem HasData.slice {bytes : List UInt8} (has : memory.HasData address bytes) {offset : Nat}
    (inside : offset ≤ bytes.length) (count : Nat) :
    memory.HasData (address + .ofNat offset) ((bytes.drop offset).take count) := by
  rw [← List.take_append_drop offset bytes, ← List.take_append_drop count (bytes.drop offset),
    hasData_append, hasData_append, List.length_take_of_le inside] at has
  exact has.2.1

theorem Keeps.refl (memory : Memory) (floor : UInt64) : memory.Keeps memory floor :=
  ⟨rfl, rfl, rfl, fun _ _ _ => rfl⟩

theorem Keeps.trans {lower : UInt64} (first : old.Keeps memory floor)
    (second : memory.Keeps new lower) (le : lower ≤ floor) : old.Keeps new floor := by
  obtain ⟨r, w, x, byte⟩ := first
  refine ⟨second.readable.trans r, second.writable.trans w, second.executable.trans x, ?_⟩
  intro address granted above
  rw [← byte address granted above]
  exact second.byte address (by rwa [r, x]) fun h => UInt64.le_trans le (above (w ▸ h))

theorem Keeps.mono {lower : UInt64} (keeps : old.Keeps new lower) (le : lower ≤ floor) :
    old.Keeps new floor :=
  (Keeps.refl old floor).trans keeps le

theorem Keeps.hasCode {bytes} (keeps : old.Keeps new floor) (has : old.HasCode address bytes) :
    new.HasCode address bytes := by
  induction bytes generalizing address with
  | nil => trivial
  | cons byte rest ih =>
    obtain ⟨⟨b, g, w⟩, tail⟩ := has
    exact ⟨⟨by rw [keeps.byte _ (.inr g) (by simp [w]), b], by rwa [keeps.executable],
      by rwa [keeps.writable]⟩, ih tail⟩

theorem Keeps.hasData {bytes} (keeps : old.Keeps new floor) (has : old.HasData address bytes) :
    new.HasData address bytes := by
  induction bytes generalizing address with
  | nil => trivial
  | cons byte rest ih =>
    obtain ⟨⟨b, g, w⟩, tail⟩ := has
    exact ⟨⟨by rw [keeps.byte _ (.inl g) (by simp [w]), b], by rwa [keeps.readable],
      by rwa [keeps.writable]⟩, ih tail⟩

/-- A fetch sees the code, and perhaps more. -/
theorem HasCode.fetch {bytes : List UInt8} (has : memory.HasCode address bytes)
    (enough : bytes.length ≤ count) :
    memory.fetch address count =
      bytes ++ memory.fetch (address + .ofNat bytes.length) (count - bytes.length) := by
  induction bytes generalizing address count with
  | nil => simp
  | cons byte rest ih =>
    obtain ⟨⟨b, g, -⟩, tail⟩ := has
    obtain ⟨count, rfl⟩ : ∃ n, count = n + 1 := ⟨count - 1, by simp at enough; omega⟩
    rw [Memory.fetch, if_pos g, b, ih tail (by simpa using enough), List.length_cons,
      add_ofNat_succ, Nat.add_sub_add_right, List.cons_append]

@[simp] theorem length_bytesOf (value count : Nat) : (bytesOf value count).length = count := by
  induction count generalizing value <;> simp [bytesOf, *]

theorem valueOf_bytesOf (value count : Nat) :
    valueOf (bytesOf value count) = .ofNat (value % 0x100 ^ count) := by
  induction count generalizing value with
  | zero => simp [bytesOf, valueOf, Nat.mod_one]
  | succ count ih =>
    rw [bytesOf, valueOf, ih, Nat.pow_succ', Nat.mod_mul, UInt64.ofNat_add, UInt64.ofNat_mul]
    congr 1
    apply UInt64.toNat_inj.mp
    simp
    omega

theorem HasData.load {bytes : List UInt8} (has : memory.HasData address bytes) :
    memory.load address bytes.length = some (valueOf bytes) := by
  induction bytes generalizing address with
  | nil => rfl
  | cons byte rest ih =>
    obtain ⟨⟨b, g, -⟩, tail⟩ := has
    simp [Memory.load, g, b, ih tail, valueOf]

theorem HasData.load_bytesOf {value : Nat} (has : memory.HasData address (bytesOf value count))
    (fits : value < 0x100 ^ count) : memory.load address count = some (.ofNat value) := by
  simpa [valueOf_bytesOf, Nat.mod_eq_of_lt fits] using has.load

/-- A load depends only on the bytes that it reads. -/
theorem load_congr (loads : old.load address count = some value)
    (readable : new.readable = old.readable)
    (same : ∀ i < count, old.readable (address + .ofNat i) = true →
      new.byte (address + .ofNat i) = old.byte (address + .ofNat i)) :
    new.load address count = some value := by
  induction count generalizing address value with
  | zero => exact loads
  | succ count ih =>
    simp only [load, Option.ite_none_right_eq_some, Option.map_eq_some_iff] at loads
    obtain ⟨r, rest, loads, rfl⟩ := loads
    have first := same 0 (by omega) (by simpa using r)
    have := ih loads fun i h => add_ofNat_succ address i ▸ same (i + 1) (by omega)
    simp_all [load]

/-- What is at or above the floor is still there. -/
theorem Keeps.load (keeps : old.Keeps new floor) (loads : old.load address count = some value)
    (above : floor.toNat ≤ address.toNat) (inside : address.toNat + count ≤ 2 ^ 64) :
    new.load address count = some value :=
  load_congr loads keeps.readable fun i _ r => keeps.byte _ (.inl r) fun _ => by
    simp only [UInt64.le_iff_toNat_le, UInt64.toNat_add, UInt64.toNat_ofNat']; omega

/-- `new` is `old` with at most the `count` bytes at `address` changed. -/
structure Changes (old new : Memory) (address : UInt64) (count : Nat) : Prop where
  /-- The same bytes can be read. -/
  readable : new.readable = old.readable
  /-- The same bytes can be written. -/
  writable : new.writable = old.writable
  /-- The same bytes can be run. -/
  executable : new.executable = old.executable
  /-- Only writable bytes in the range differ. -/
  byte : ∀ other : UInt64, other.toNat < address.toNat ∨ address.toNat + count ≤ other.toNat ∨
    old.writable other = false → new.byte other = old.byte other

theorem Changes.keeps (changes : old.Changes new address count)
    (below : address.toNat + count ≤ floor.toNat) : old.Keeps new floor :=
  ⟨changes.readable, changes.writable, changes.executable, fun other _ above =>
    changes.byte other (by simp only [UInt64.le_iff_toNat_le] at above; grind)⟩

/-- A store does not disturb a load from elsewhere. -/
theorem Changes.load {other : UInt64} {size : Nat} (changes : old.Changes new address count)
    (loads : old.load other size = some value) (inside : other.toNat + size ≤ 2 ^ 64)
    (apart : other.toNat + size ≤ address.toNat ∨ address.toNat + count ≤ other.toNat) :
    new.load other size = some value :=
  load_congr loads changes.readable fun i _ _ => changes.byte _ <| by
    simp only [UInt64.toNat_add, UInt64.toNat_ofNat']; omega

/-- A store to granted bytes succeeds, changes only them, and can be read back. -/
theorem store_spec (memory : Memory) (address value : UInt64) (count : Nat)
    (inside : address.toNat + count < 2 ^ 64)
    (granted : ∀ other : UInt64, address.toNat ≤ other.toNat → other.toNat < address.toNat + count →
      memory.writable other = true ∧ memory.readable other = true) :
    ∃ new, memory.store address value count = some new ∧ memory.Changes new address count ∧
      new.load address count = some (valueOf (bytesOf value.toNat count)) := by
  induction count generalizing memory address value with
  | zero => exact ⟨memory, rfl, ⟨rfl, rfl, rfl, fun _ _ => rfl⟩, rfl⟩
  | succ count ih =>
    have next : (address + 1).toNat = address.toNat + 1 := by simp; omega
    obtain ⟨w, r⟩ := granted address (by omega) (by omega)
    obtain ⟨new, stores, changes, loads⟩ := ih
      { memory with
        byte := fun other => if other == address then value.toUInt8 else memory.byte other }
      (address + 1) (value / 0x100) (by omega) fun other _ _ => granted other (by omega) (by omega)
    refine ⟨new, by simpa [store, w] using stores,
      ⟨changes.readable, changes.writable, changes.executable, fun other outside => ?_⟩, ?_⟩
    · rw [changes.byte other (by grind)]
      have : other ≠ address := by grind
      simp [this]
    · simp [load, changes.readable, r, loads, changes.byte address (by omega), bytesOf, valueOf]

end Surety.Memory
