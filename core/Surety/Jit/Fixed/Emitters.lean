module

public import Surety.Jit.Assemble
public import Surety.Jit.Fixed.Field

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

variable {Instruction : Type}

/-- The bytes of some instructions. -/
@[specialize] def toBytes (order : ByteOrder) (encode : Instruction → Nat) :
    List Instruction → List UInt8
  | [] => []
  | instruction :: rest => wordBytes order (encode instruction) (toBytes order encode rest)

/-- Writes a word's bytes, last first. -/
@[inline] def pushWord (order : ByteOrder) (buffer : ByteArray) (word : Nat) : ByteArray :=
  withBytes order word fun b₀ b₁ b₂ b₃ => buffer.push b₃ |>.push b₂ |>.push b₁ |>.push b₀

/-- Writes those of some instructions. -/
@[specialize] def pushWords (order : ByteOrder) (encode : Instruction → Nat) (buffer : ByteArray) :
    @& List Instruction → ByteArray
  | [] => buffer
  -- Without this case Lean's compiler borrows the buffer.
  | [instruction] => pushWord order buffer (encode instruction)
  | instruction :: rest => pushWord order (pushWords order encode buffer rest) (encode instruction)

theorem pushWords_eq (order encode buffer) (instructions : List Instruction) :
    pushWords order encode buffer instructions =
      pushReversed buffer (toBytes order encode instructions) := by
  cases order <;> fun_induction pushWords <;>
    simp only [toBytes, wordBytes, withBytes, pushWord, pushReversed_cons, *] <;> rfl

/-- The offset for a branch that ends a jump, after `before` other instructions of it. -/
def branchOffset (before : Nat) : Distance → Int
  | .ahead bytes => (bytes / 4 + 1 : Nat)
  | .behind bytes => -(bytes / 4 + before : Nat)

namespace Emitters

variable (emitters : Emitters Instruction)

/-- The bytes of some instructions. -/
@[inline] def bytes : List Instruction → List UInt8 := toBytes emitters.order emitters.encode

/-- Writes them. -/
@[inline] def push (buffer : ByteArray) (instructions : List Instruction) : ByteArray :=
  pushWords emitters.order emitters.encode buffer instructions

/-- A jump. Beyond a conditional branch's range, the opposite one skips a plain branch. -/
@[inline] def jump : Guard → Distance → List Instruction
  | .always, distance => [emitters.branch (branchOffset 0 distance)]
  | .when condition outcome, distance =>
    let offset := branchOffset 0 distance
    if -emitters.branchRange condition ≤ offset ∧ offset < emitters.branchRange condition then
      [emitters.branchIf condition outcome offset]
    else [emitters.branchIf condition (!outcome) 2, emitters.branch (branchOffset 1 distance)]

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
    pushOp buffer op := emitters.push buffer (emitters.operation op)
    pushJump buffer guard bytes := emitters.push buffer (emitters.jump guard (.ahead bytes))
    -- This is the default, but that would go through two closures.
    pushChoice buffer value condition outcome bytes :=
      emitters.push (emitters.push buffer (emitters.jump (.when condition outcome) (.ahead bytes)))
        (emitters.operation (.compare (.constant value)))
    pushProbe buffer size offset ticket := emitters.push buffer (emitters.probe size offset ticket)
    pushProbe_eq _ _ _ _ := pushWords_eq ..
    pushOp_eq _ _ := pushWords_eq ..
    pushJump_eq _ _ _ := pushWords_eq .. }

end Emitters

end Surety.Jit.Fixed
