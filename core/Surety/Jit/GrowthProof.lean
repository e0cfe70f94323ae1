module

public import Surety.Jit.Blind
public import Surety.Jit.BufferProof
public import Surety.Jit.Contract

/-! Layout only adds whole instructions at the two ends of the code, and boundedly many. -/

@[expose] public section

namespace Surety.Jit

/-- A plan for laying out code, and what fills the holes. -/
structure Setting (machine : Machine) where
  /-- The plan. -/
  plan : Plan
  /-- The blinded constants. -/
  secrets : Nat → UInt32
  /-- The seed of their keys. -/
  seed : UInt64
  /-- The emitters' lengths are in order. -/
  sizes : Sizes machine plan.backend
  /-- The plan knows the length of a hole. -/
  secretSize : plan.secretSize = (plan.backend.loadMasked 0 ++ plan.backend.unmask 0).length
  /-- A copy of the exit is as short as an operation. -/
  inlineExit : ∀ bytes, plan.inlineExit = some bytes → Fits machine bytes

namespace Setting

variable {machine : Machine} (setting : Setting machine)

/-- The bytes that fill a hole. -/
def hole (index : Nat) : List UInt8 :=
  setting.plan.backend.loadMasked (setting.secrets index ^^^ key setting.seed index) ++
    setting.plan.backend.unmask (key setting.seed index)

/-- The bytes before the origin. -/
def hot (layout : Layout) : List UInt8 :=
  layout.front.data.toList.reverse ++
    layout.pieces.flatMap fun piece =>
      setting.hole piece.index ++ piece.reversed.data.toList.reverse

theorem hot_push (layout : Layout) (bytes) :
    setting.hot (layout.push bytes) = bytes ++ setting.hot layout := by
  simp [hot, Layout.push]

theorem hot_pushHole (layout : Layout) (index) :
    setting.hot (layout.pushHole setting.plan index) =
      setting.hole index ++ setting.hot layout := by
  simp [hot, Layout.pushHole, show (ByteArray.emptyWithCapacity 32).data.toList = [] from rfl]

theorem length_hole (index : Nat) : (setting.hole index).length = setting.plan.secretSize := by
  simp only [hole, setting.secretSize, List.length_append]
  rw [setting.sizes.loadMasked, setting.sizes.unmask]

end Setting

/-- The bytes after the origin. -/
def Layout.coldBytes (layout : Layout) : List UInt8 := layout.cold.data.toList

theorem toList_fill (layout : Layout) (backend : Backend) (secrets seed) :
    (layout.fill backend secrets seed).data.toList =
      layout.front.data.toList.reverse ++ layout.pieces.flatMap fun ⟨n, reversed⟩ =>
        backend.loadMasked (secrets n ^^^ key seed n) ++ backend.unmask (key seed n) ++
          reversed.data.toList.reverse := by
  have front := toList_appendReversed (.emptyWithCapacity layout.size) layout.front
  rw [Layout.fill, ← show _ = layout.front.data.toList.reverse from front]
  generalize appendReversed (.emptyWithCapacity _) .. = code
  induction layout.pieces generalizing code <;> simp [*]

variable {machine : Machine}

/-- `new` is `old` with at most `cost` more bytes at its ends. -/
structure Grows (setting : Setting machine) (cost : Nat) (old new : Layout) : Prop where
  /-- What is added in front. -/
  hot : ∃ bytes, setting.hot new = bytes ++ setting.hot old ∧ new.size = old.size + bytes.length ∧
    machine.codeAlignment ∣ bytes.length
  /-- What is added at the end. -/
  cold : ∃ bytes, new.coldBytes = old.coldBytes ++ bytes ∧
    new.coldSize = old.coldSize + bytes.length ∧ machine.codeAlignment ∣ bytes.length
  /-- How much that is. -/
  cost : new.size + new.coldSize ≤ old.size + old.coldSize + cost
  /-- The toll does not fall. -/
  toll : old.toll ≤ new.toll

/-- A bound on a block's code, in units of 64 bytes. -/
def Block.weight : Block → Nat
  | .op operation rest => rest.weight + operation.weight
  | .secret _ rest | .branch _ _ _ rest => rest.weight + 1
  | .load _ _ rest => rest.weight + 5
  | .ancillary rest => rest.weight + 3
  | .goto (.skip _) => 0
  | .goto .exit => 1
  | .ret _ => 2

namespace Grows

variable {setting : Setting machine} {old middle new : Layout} {cost first second : Nat}

theorem size_le (grows : Grows setting cost old new) :
    old.size ≤ new.size ∧ old.coldSize ≤ new.coldSize ∧ old.toll ≤ new.toll := by
  obtain ⟨⟨_, _, _, _⟩, ⟨_, _, _, _⟩, _, _⟩ := grows
  omega

theorem refl (layout : Layout) : Grows setting cost layout layout :=
  ⟨⟨[], by simp⟩, ⟨[], by simp⟩, by omega, Nat.le_refl _⟩

theorem trans (earlier : Grows setting first old middle) (later : Grows setting second middle new)
    (le : first + second ≤ cost := by omega) : Grows setting cost old new := by
  obtain ⟨⟨h₁, _, _, a₁⟩, ⟨c₁, _, _, b₁⟩, _, _⟩ := earlier
  obtain ⟨⟨h₂, _, _, a₂⟩, ⟨c₂, _, _, b₂⟩, _, _⟩ := later
  exact ⟨⟨h₂ ++ h₁, by grind, by grind, List.length_append ▸ Nat.dvd_add a₂ a₁⟩,
    ⟨c₁ ++ c₂, by grind, by grind, List.length_append ▸ Nat.dvd_add b₁ b₂⟩, by omega, by omega⟩

/-- Only the bytes matter, not what is remembered of them. -/
theorem forget (grows : Grows setting cost old new) {entry relays returns forks shared} :
    Grows setting cost old { new with entry, relays, returns, forks, shared } :=
  ⟨grows.hot, grows.cold, grows.cost, grows.toll⟩

variable (setting) (layout : Layout)

theorem push {bytes} (fits : Fits machine bytes cost) :
    Grows setting cost layout (layout.push bytes) :=
  ⟨⟨bytes, setting.hot_push .., rfl, fits.1⟩, ⟨[], by simp [Layout.push, Layout.coldBytes]⟩,
    by have := fits.2; simp only [Layout.push]; omega, Nat.le_refl _⟩

theorem secret (index : Nat) : Grows setting 32 layout (layout.pushHole setting.plan index) := by
  have fits := setting.sizes.secret
  have length := setting.length_hole index
  rw [Fits, ← setting.secretSize] at fits
  exact ⟨⟨_, setting.hot_pushHole .., length ▸ rfl, length ▸ fits.1⟩,
    ⟨[], by simp [Layout.pushHole, Layout.coldBytes]⟩, by simp only [Layout.pushHole]; omega,
    Nat.le_refl _⟩

theorem pushCold {bytes} (fits : Fits machine bytes cost) :
    Grows setting cost layout (layout.pushCold bytes) :=
  ⟨⟨[], rfl, rfl, by simp⟩, ⟨bytes, by simp [Layout.pushCold, Layout.coldBytes], rfl, fits.1⟩,
    by have := fits.2; simp only [Layout.pushCold]; omega, Nat.le_refl _⟩

theorem pay (steps) : Grows setting 0 layout (layout.pay steps) :=
  have same := refl (setting := setting) (cost := 0) layout
  ⟨same.hot, same.cold, same.cost, Nat.le_add_right ..⟩

theorem jump (guard target) : Grows setting 32 layout (layout.jump setting.plan guard target) := by
  have direct distance := push setting layout (setting.sizes.jump guard distance)
  simp only [Layout.jump]
  split
  · exact direct _
  · split
    · exact direct _
    · exact (direct _).forget

theorem land : Grows setting 32 layout (layout.land setting.plan) := by
  unfold Layout.land
  split
  · exact refl _
  · exact jump ..

theorem leave : Grows setting 32 layout (layout.leave setting.plan) := by
  unfold Layout.leave
  split
  · exact push _ _ (setting.inlineExit _ (by grind))
  · exact (refl layout).forget

theorem op (op) : Grows setting (64 * op.weight) layout (layout.op setting.plan op) :=
  (land setting layout).trans (push _ _ (setting.sizes.op op))
    (by unfold Op.weight; split <;> omega)

theorem fork (guard target) : Grows setting 64 layout (layout.fork setting.plan guard target) := by
  simp only [Layout.fork]
  split
  · exact (refl layout).forget
  · exact ((jump setting layout ..).trans (cost := 64) (jump ..)).forget

theorem branch (condition outcome target) :
    Grows setting 64 layout (layout.branch setting.plan condition outcome target) := by
  unfold Layout.branch
  split
  · exact refl _
  · split
    · exact (jump ..).trans (refl (cost := 0) _)
    · split
      · exact fork ..
      · exact (land ..).trans (jump ..)

theorem ret (value) : Grows setting 128 layout (layout.ret setting.plan value) := by
  simp only [Layout.ret]
  split
  · exact (refl layout).forget
  · exact ((leave setting layout).trans (cost := 128) (second := 64) (op _ _ (.move ..))).forget

theorem fits_leave (distance) : Fits machine
    (setting.plan.inlineExit.getD (setting.plan.backend.jump .always distance)) := by
  cases h : setting.plan.inlineExit
  · exact setting.sizes.jump ..
  · exact setting.inlineExit _ h

theorem slowPath : Grows setting 160 layout (layout.slowPath setting.plan) :=
  ((pushCold _ _ (setting.sizes.call ..)).trans (cost := 128)
    (pushCold _ _ (setting.sizes.jump ..))).trans (pushCold _ _ (fits_leave ..))

theorem jumpCold (guard target) :
    Grows setting 32 layout (layout.jumpCold setting.plan guard target) :=
  push _ _ (setting.sizes.jump ..)

theorem openCall : Grows setting 128 layout (layout.openCall setting.plan) :=
  ((pushCold setting layout (setting.sizes.call ..)).trans (cost := 128)
    (pushCold _ _ (setting.sizes.jump ..))).forget

theorem makeRoom (size offset) :
    Grows setting 128 layout (layout.makeRoom setting.plan size offset) := by
  unfold Layout.makeRoom
  split
  · exact refl _
  · exact openCall ..

theorem resume (size) : Grows setting 64 layout (layout.resume setting.plan size) :=
  ((pushCold setting layout (setting.sizes.recognise _)).trans (cost := 64)
    (pushCold _ _ (setting.sizes.jump ..))).forget

theorem detour : Grows setting 32 layout (layout.detour setting.plan) := by
  simp only [Layout.detour]
  split
  · exact push _ _ (setting.sizes.jump ..)
  · split
    · exact jumpCold ..
    · exact (jumpCold ..).forget

theorem load (size offset) : Grows setting 320 layout (layout.load setting.plan size offset) :=
  (makeRoom ..).trans (cost := 192) (resume ..) |>.trans (cost := 192) (pay ..)
    |>.trans (cost := 256) (second := 64) (op _ _ (.loadLinear ..))
    |>.trans (cost := 288) (detour ..)
    |>.trans (push _ _ (setting.sizes.probe ..))

theorem ancillary : Grows setting 192 layout (layout.ancillary setting.plan) :=
  (slowPath ..).trans (cost := 160) (pay ..) |>.trans (jumpCold ..)

theorem block (entries) (block : Block) :
    Grows setting (64 * block.weight) layout (block.layOut setting.plan entries layout) := by
  induction block
  case goto target =>
    cases target
    · exact (refl layout).forget
    · exact (leave ..).trans (refl (cost := 0) _) (by simp [Block.weight])
  all_goals simp only [Block.weight]
  case op ih => exact ih.trans (op ..)
  case secret ih => exact ih.trans ((land ..).trans (cost := 64) (secret ..))
  case load ih => exact ih.trans (load ..)
  case ancillary ih => exact ih.trans (ancillary ..)
  case branch ih => exact ih.trans (branch ..)
  case ret => exact ret ..

theorem blocks {limit : Nat} (blocks : List Block)
    (light : ∀ block ∈ blocks, block.weight ≤ limit) :
    Grows setting (64 * limit * blocks.length) layout
      (layOut setting.plan layout blocks).layout := by
  induction blocks with
  | nil => exact refl _
  | cons first rest ih =>
    have := light first (by simp)
    exact (ih fun _ h => light _ (by simp [h])).trans (block ..)
      (by rw [List.length_cons, Nat.mul_succ]; omega)

end Grows

end Surety.Jit
