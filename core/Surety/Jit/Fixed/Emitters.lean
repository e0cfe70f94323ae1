module

public import Surety.Jit.Assemble
public import Surety.Jit.Fixed.Words

/-!
A back end for a processor whose instructions all have four bytes. It gives lists of instructions,
and this file turns them into bytes, jumps of any length, and calls.
-/

@[expose] public section

namespace Surety.Jit.Fixed

/-- What such a processor supplies. The fields that `Backend` has too mean the same. A branch's
offset counts instructions, from the branch itself. -/
structure Emitters (Instruction : Type) where
  /-- The order of an instruction's bytes. -/
  order : ByteOrder
  /-- Its word. -/
  encode : Instruction → Nat
  /-- Makes the frame. -/
  prologue : (frame : Nat) → List Instruction
  /-- Drops it. -/
  epilogue : (frame : Nat) → List Instruction
  /-- Returns. -/
  ret : Instruction
  /-- The words that stop straight-line speculation. They never run. -/
  barrier : List Nat
  /-- Performs an operation. -/
  operation : Op → List Instruction
  /-- Branches. -/
  branch : (offset : Int) → Instruction
  /-- Branches if the condition has this outcome. -/
  branchIf : Condition → (outcome : Bool) → (offset : Int) → Instruction
  /-- How many instructions that reaches, either way. -/
  branchRange : Condition → Int
  /-- Calls. -/
  branchAndLink : (offset : Int) → Instruction
  /-- Saves what the callback may overwrite, and passes its arguments. -/
  beforeCall : Errand → List Instruction
  /-- Restores what was saved, and takes in the answer. -/
  afterCall : List Instruction
  /-- The most steps of a whole call. -/
  callSteps : Nat
  /-- Starts a packet load. -/
  probe : Bpf.Size → (offset : Option UInt32) → (ticket : UInt32) → List Instruction
  /-- Its most steps. -/
  probeSteps : Nat
  /-- Tests a ticket. -/
  recognise : (ticket : UInt32) → Instruction
  /-- Loads a masked constant. -/
  loadMasked : UInt32 → List Instruction
  /-- Unmasks it. -/
  unmask : UInt32 → List Instruction
  /-- How many bytes ahead a conditional branch reaches. -/
  near : Nat
  /-- Whether `operation` has `Op.either`. -/
  pairs : Bool := false
  /-- Writes an operation. For the commonest, a back end can save making the list. -/
  pushOperation : ByteArray → Op → ByteArray :=
    fun buffer op => pushWords order encode buffer (operation op)
  /-- Writes a conditional branch ahead, likewise. -/
  pushBranch : ByteArray → Condition → Bool → Nat → ByteArray :=
    fun buffer condition outcome offset =>
      pushWord order buffer (encode (branchIf condition outcome offset))
  /-- Writes a probe, likewise. -/
  pushProbe : ByteArray → Bpf.Size → Option UInt32 → UInt32 → ByteArray :=
    fun buffer size offset ticket => pushWords order encode buffer (probe size offset ticket)
  /-- How many instructions a packet load's probe and access have. -/
  loadCounts : Bpf.Size → Option UInt32 → UInt32 → Nat × Nat := fun size offset ticket =>
    ((probe size offset ticket).length, (operation (.loadLinear size offset)).length)
  /-- `pushOperation` writes the operation. -/
  pushOperation_eq : ∀ buffer op,
    pushOperation buffer op = pushWords order encode buffer (operation op) := by intros; rfl
  /-- `pushBranch` writes the branch. -/
  pushBranch_eq : ∀ buffer condition outcome offset, pushBranch buffer condition outcome offset =
    pushWord order buffer (encode (branchIf condition outcome offset)) := by intros; rfl
  /-- Every conditional branch reaches 32 KiB. -/
  branchRange_ge : ∀ condition, 0x2000 ≤ branchRange condition := by
    intro condition; cases condition <;> decide
  /-- `pushProbe` writes the probe. -/
  pushProbe_eq : ∀ buffer size offset ticket, pushProbe buffer size offset ticket =
    pushWords order encode buffer (probe size offset ticket) := by intros; rfl
  /-- Those are the counts. -/
  loadCounts_eq : ∀ size offset ticket, loadCounts size offset ticket =
    ((probe size offset ticket).length, (operation (.loadLinear size offset)).length) := by
    intros; rfl

/-- The offset for a branch that ends a jump, after `before` other instructions of it. -/
def branchOffset (before : Nat) : Distance → Int
  | .ahead bytes => (bytes / 4 + 1 : Nat)
  | .behind bytes => -(bytes / 4 + before : Nat)

/-- Has the compiler make a function of `body`. A closure would carry each of its constants. -/
@[specialize, noinline] def outline {α : Type} (body : Unit → α) : α := body ()

namespace Emitters

variable {Instruction : Type} (emitters : Emitters Instruction)

/-- The bytes of some instructions. -/
@[inline] def bytes : List Instruction → List UInt8 := toBytes emitters.order emitters.encode

/-- Writes them. -/
@[inline] def push (buffer : ByteArray) (instructions : List Instruction) : ByteArray :=
  pushWords emitters.order emitters.encode buffer instructions

/-- Adds them to the slow paths. -/
@[inline] def append (buffer : ByteArray) (instructions : List Instruction) : ByteArray :=
  appendWords emitters.order emitters.encode buffer instructions

/-- A jump. Beyond a conditional branch's range, the opposite one skips a plain branch. -/
@[inline] def jump : Guard → Distance → List Instruction
  | .always, distance => [emitters.branch (branchOffset 0 distance)]
  | .when condition outcome, distance =>
    let offset := branchOffset 0 distance
    if -emitters.branchRange condition ≤ offset ∧ offset < emitters.branchRange condition then
      [emitters.branchIf condition outcome offset]
    else [emitters.branchIf condition (!outcome) 2, emitters.branch (branchOffset 1 distance)]

/-- Writes a jump ahead. Most are conditional, and near. -/
@[inline] def pushJump (buffer : ByteArray) (guard : Guard) (bytes : Nat) : ByteArray :=
  match guard, decide (bytes < 0x7ff8) with
  | .when condition outcome, true => emitters.pushBranch buffer condition outcome (bytes / 4 + 1)
  | _, _ => emitters.push buffer (emitters.jump guard (.ahead bytes))

theorem pushJump_eq (buffer guard bytes) :
    emitters.pushJump buffer guard bytes =
      pushReversed buffer (emitters.bytes (emitters.jump guard (.ahead bytes))) := by
  rw [Emitters.bytes, ← pushWords_eq, pushJump.eq_def]
  split
  next condition _ near =>
    have := emitters.branchRange_ge condition
    rw [jump, if_pos (by simp [branchOffset] at near ⊢; omega)]
    exact emitters.pushBranch_eq ..
  rfl

/-- Calls the callback. -/
@[inline] def call (errand : Errand) (behind : Nat) : List Instruction :=
  let before := emitters.beforeCall errand
  before ++
    ([emitters.branchAndLink (branchOffset before.length (.behind behind))] ++ emitters.afterCall)

/-- The back end. -/
@[inline] def backend : Backend :=
  { prologue frame := emitters.bytes (emitters.prologue frame)
    epilogue frame := emitters.bytes (emitters.epilogue frame)
    ret trap :=
      emitters.bytes [emitters.ret] ++
        toBytes emitters.order id (if trap then emitters.barrier else [])
    op op := emitters.bytes (emitters.operation op)
    jump guard distance := emitters.bytes (emitters.jump guard distance)
    call errand behind := emitters.bytes (emitters.call errand behind)
    probe size offset ticket := emitters.bytes (emitters.probe size offset ticket)
    recognise ticket := emitters.bytes [emitters.recognise ticket]
    callSteps := emitters.callSteps
    probeSteps := emitters.probeSteps
    jumpSteps length := length / 4
    loadMasked masked := emitters.bytes (emitters.loadMasked masked)
    unmask key := emitters.bytes (emitters.unmask key)
    near := emitters.near
    sharesForks := true
    pairs := emitters.pairs
    pushOp := emitters.pushOperation
    pushJump buffer guard bytes := outline fun _ => emitters.pushJump buffer guard bytes
    -- This is the default, but that would go through two closures.
    pushChoice buffer value condition outcome bytes := outline fun _ =>
      emitters.pushOperation (emitters.pushJump buffer (.when condition outcome) bytes)
        (.compare (.constant value))
    pushProbe := emitters.pushProbe
    appendCall buffer errand behind := emitters.append buffer (emitters.call errand behind)
    appendJump buffer guard bytes := outline fun _ =>
      emitters.append buffer (emitters.jump guard (.behind bytes))
    appendRecognise buffer ticket := outline fun _ =>
      appendWord emitters.order buffer (emitters.encode (emitters.recognise ticket))
    appendCall_eq _ _ _ := appendWords_eq ..
    appendJump_eq _ _ _ := appendWords_eq ..
    appendRecognise_eq buffer ticket := appendWords_eq _ _ buffer [emitters.recognise ticket]
    loadLengths size offset ticket := outline fun _ =>
      let (probe, access) := emitters.loadCounts size offset ticket
      (4 * probe, 4 * access)
    loadLengths_eq := by simp [outline, loadCounts_eq, bytes, length_toBytes]
    pushProbe_eq _ _ _ _ := (emitters.pushProbe_eq ..).trans (pushWords_eq ..)
    pushOp_eq _ _ := (emitters.pushOperation_eq ..).trans (pushWords_eq ..)
    pushJump_eq := emitters.pushJump_eq }

end Emitters

end Surety.Jit.Fixed
