module

public import Surety.Spec.Hive
import Surety.Jit.MemoryProof

/-! Loads and stores inside the window and the fields, with and without rights to anything else. -/

@[expose] public section

namespace Surety

variable {memory old new : Memory} {address value : UInt64} {count : Nat}

/-- Each of the `count` bytes at an address is one of these. -/
def Spans (bytes : UInt64 → Bool) (address : UInt64) (count : Nat) : Prop :=
  ∀ offset < count, bytes (address + .ofNat offset)

theorem spans_succ {bytes} :
    Spans bytes address (count + 1) ↔ bytes address ∧ Spans bytes (address + 1) count := by
  simp only [Spans, Nat.forall_lt_succ_left, Memory.add_ofNat_succ]
  simp

theorem Spans.mono {bytes others : UInt64 → Bool} {fewer : Nat} (spans : Spans bytes address count)
    (among : ∀ address, bytes address → others address) (le : fewer ≤ count) :
    Spans others address fewer :=
  fun offset _ => among _ (spans offset (by omega))

theorem Spans.part {bytes} {offset length : Nat} (spans : Spans bytes address count)
    (inside : offset + length ≤ count) : Spans bytes (address + .ofNat offset) length := by
  intro more _
  rw [UInt64.add_assoc, ← UInt64.ofNat_add]
  exact spans _ (by omega)

namespace Memory

/-- `new` grants what `old` does, and has the same bytes but for these. -/
structure DiffersOnly (bytes : UInt64 → Bool) (old new : Memory) : Prop where
  /-- The same bytes can be read. -/ readable : new.readable = old.readable
  /-- The same bytes can be run. -/ executable : new.executable = old.executable
  /-- The contents agree. -/ byte : ∀ address, !bytes address → new.byte address = old.byte address

theorem DiffersOnly.refl {bytes} : DiffersOnly bytes memory memory := ⟨rfl, rfl, fun _ _ => rfl⟩

theorem DiffersOnly.load {bytes} (differs : DiffersOnly bytes old new)
    (elsewhere : Spans (!bytes ·) address count) : new.load address count = old.load address count := by
  induction count generalizing address with
  | zero => rfl
  | succ count ih =>
    have ⟨first, rest⟩ := spans_succ.1 elsewhere
    simp only [Memory.load, differs.readable, differs.byte _ first, ih rest]

theorem DiffersOnly.fetch {bytes} (differs : DiffersOnly bytes old new)
    (elsewhere : Spans (!bytes ·) address count) :
    new.fetch address count = old.fetch address count := by
  induction count generalizing address with
  | zero => rfl
  | succ count ih =>
    have ⟨first, rest⟩ := spans_succ.1 elsewhere
    simp only [Memory.fetch, differs.executable, differs.byte _ first, ih rest]

theorem differsOnly_of_store {bytes} (stored : old.store address value count = some new)
    (inside : Spans bytes address count) : DiffersOnly bytes old new := by
  induction count generalizing address value old with
  | zero => cases stored; exact .refl
  | succ count ih =>
    have ⟨first, rest⟩ := spans_succ.1 inside
    simp only [Memory.store, Option.ite_none_right_eq_some] at stored
    have ⟨readable, executable, byte⟩ := ih stored.2 rest
    refine ⟨readable, executable, fun other outside => ?_⟩
    have : other ≠ address := by rintro rfl; simp [first] at outside
    simp [byte other outside, this]

end Memory

namespace Hive.World

variable {world : World}

/-- The memory of `confine`. -/
def limit (world : World) (memory : Memory) : Memory :=
  { memory with
    readable address :=
      memory.readable address && (world.inWindow address || world.inFields address)
    writable address := memory.writable address && world.inWindow address }

theorem confine_eq (state : Arm64.State) :
    world.confine state = { state with memory := world.limit state.memory } := rfl

theorem limit_load (inside : Spans (fun it => world.inWindow it || world.inFields it) address count) :
    (world.limit memory).load address count = memory.load address count := by
  induction count generalizing address with
  | zero => rfl
  | succ count ih =>
    have ⟨first, rest⟩ := spans_succ.1 inside
    simp only [Memory.load, ih rest]
    simp only [limit, first, Bool.and_true]

theorem limit_store (inside : Spans world.inWindow address count) :
    (world.limit memory).store address value count =
      (memory.store address value count).map world.limit := by
  induction count generalizing address value memory with
  | zero => rfl
  | succ count ih =>
    have ⟨first, rest⟩ := spans_succ.1 inside
    have same : (world.limit memory).writable address = memory.writable address := by
      simp [limit, first]
    simp only [Memory.store, same]
    split
    · exact ih (memory := { memory with byte := _ }) rest
    · rfl

theorem limit_fetch : (world.limit memory).fetch address count = memory.fetch address count := by
  induction count generalizing address with
  | zero => rfl
  | succ count ih => simp only [Memory.fetch, ih]; rfl

theorem Intact.of_differsOnly (intact : world.Intact old) (separate : world.IsSeparate)
    (listed : 8 + 8 * world.helpers ≤ world.fields)
    (differs : Memory.DiffersOnly world.inWindow old new) : world.Intact new := by
  have code : Spans (!world.inWindow ·) world.start (4 * world.size) := separate.code
  have fields : Spans (!world.inWindow ·) world.run world.fields := separate.fields
  refine ⟨fun index inside => ?_, ?_, fun index inside => ?_⟩
  · rw [← intact.code index inside]
    exact differs.fetch (code.part (by omega))
  · rw [← intact.shadow]
    exact differs.load (fields.mono (fun _ => id) (by omega))
  · rw [← intact.helpers index inside]
    exact differs.load (fields.part (by omega))

end Hive.World

end Surety
