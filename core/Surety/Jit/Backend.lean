module

public import Surety.Jit.Buffer
public import Surety.Jit.Op

/-! What an architecture gives the JIT to run. `Contract.lean` says what it must prove of it. -/

@[expose] public section

namespace Surety.Jit

/-- Where a jump goes. Both are known before the jump's own length is. -/
inductive Distance
  /-- So many bytes after its end. -/ | ahead (bytes : Nat)
  /-- So many bytes before its start. -/ | behind (bytes : Nat)

/-- What a call of the callback is for. -/
inductive Errand
  /-- As many bytes of the packet as the low three bits of A say. -/ | bytes
  /-- An ancillary. -/ | ancillary

/-- The errand that makes a request. -/
def Errand.of : Native.Request → Errand
  | .bytes _ => .bytes
  | .ancillary => .ancillary

/-- The emitters of one architecture. -/
structure Backend where
  /-- Follows the landing pad, if any: makes a frame of so many bytes, and keeps the context. -/
  prologue : (frame : Nat) → List UInt8
  /-- Drops the frame, and puts A where the result goes. -/
  epilogue : (frame : Nat) → List UInt8
  /-- Returns. With `trap`, something follows that stops straight-line speculation. -/
  ret : (trap : Bool) → List UInt8
  /-- Performs an operation. -/
  op : Op → List UInt8
  /-- Jumps, keeping T and the flags. -/
  jump : Guard → Distance → List UInt8
  /-- Asks the callback about the offset in T, by calling the jump to it, which starts `behind`
  bytes before this code. Saves what it needs on the stack. -/
  call : Errand → (behind : Nat) → List UInt8
  /-- Starts a packet load. Puts the offset in T and the ticket in the low seven bits of A, and
  decides `ge`: whether the linear part holds the bytes. -/
  probe : Bpf.Size → (offset : Option UInt32) → (ticket : UInt32) → List UInt8
  /-- Decides `eq` of T and a ticket, in one step. -/
  recognise : (ticket : UInt32) → List UInt8
  /-- The most steps that `call` takes. -/
  callSteps : Nat
  /-- The most steps that `probe` takes. -/
  probeSteps : Nat
  /-- The most steps that a jump of this length takes. -/
  jumpSteps : (length : Nat) → Nat
  /-- T := the constant, in a length that does not depend on it. -/
  loadMasked : UInt32 → List UInt8
  /-- T := T xor the key, likewise. -/
  unmask : UInt32 → List UInt8
  /-- How far ahead the shortest conditional jump reaches. It guides layout, and nothing else. -/
  near : Nat
  /-- Whether to save a jump's bytes by going to an equal choice, at the price of a step. -/
  sharesForks : Bool := false
  /-- Whether it has `Op.either`, which tests two numbers for the price of one jump. -/
  pairs : Bool := false
  /-- Writes `op`'s bytes to a buffer. A back end can override this and `pushJump` for its commonest
  cases, to save making the list. -/
  pushOp : ByteArray → Op → ByteArray := fun buffer operation => pushReversed buffer (op operation)
  /-- Writes the bytes of a jump ahead. -/
  pushJump : ByteArray → Guard → Nat → ByteArray :=
    fun buffer guard bytes => pushReversed buffer (jump guard (.ahead bytes))
  /-- Writes a comparison with a constant, and then a conditional jump ahead. -/
  pushChoice : ByteArray → UInt32 → Condition → Bool → Nat → ByteArray :=
    fun buffer value condition outcome bytes =>
      pushOp (pushJump buffer (.when condition outcome) bytes) (.compare (.constant value))
  /-- Writes the bytes of a probe. -/
  pushProbe : ByteArray → Bpf.Size → Option UInt32 → UInt32 → ByteArray :=
    fun buffer size offset ticket => pushReversed buffer (probe size offset ticket)
  /-- Adds the bytes of a call to the slow paths, which grow at their end. -/
  appendCall : ByteArray → Errand → Nat → ByteArray :=
    fun buffer errand behind => pushAll buffer (call errand behind)
  /-- Those of a jump behind, likewise. -/
  appendJump : ByteArray → Guard → Nat → ByteArray :=
    fun buffer guard bytes => pushAll buffer (jump guard (.behind bytes))
  /-- Those of a ticket's test. -/
  appendRecognise : ByteArray → UInt32 → ByteArray :=
    fun buffer ticket => pushAll buffer (recognise ticket)
  /-- The lengths of a packet load's probe and access. -/
  loadLengths : Bpf.Size → Option UInt32 → UInt32 → Nat × Nat := fun size offset ticket =>
    ((probe size offset ticket).length, (op (.loadLinear size offset)).length)
  /-- Those are the lengths. -/
  loadLengths_eq : ∀ size offset ticket, loadLengths size offset ticket =
    ((probe size offset ticket).length, (op (.loadLinear size offset)).length) := by intros; rfl
  /-- `appendCall` adds the call. -/
  appendCall_eq : ∀ buffer errand behind,
    appendCall buffer errand behind = pushAll buffer (call errand behind) := by intros; rfl
  /-- `appendJump` adds the jump. -/
  appendJump_eq : ∀ buffer guard bytes,
    appendJump buffer guard bytes = pushAll buffer (jump guard (.behind bytes)) := by intros; rfl
  /-- `appendRecognise` adds the test. -/
  appendRecognise_eq : ∀ buffer ticket,
    appendRecognise buffer ticket = pushAll buffer (recognise ticket) := by intros; rfl
  /-- `pushProbe` writes the probe. -/
  pushProbe_eq : ∀ buffer size offset ticket, pushProbe buffer size offset ticket =
    pushReversed buffer (probe size offset ticket) := by intros; rfl
  /-- `pushOp` writes the same bytes as `op`. -/
  pushOp_eq : ∀ buffer operation, pushOp buffer operation = pushReversed buffer (op operation) := by
    intros; rfl
  /-- So does `pushJump`, as `jump`. -/
  pushJump_eq : ∀ buffer guard bytes,
    pushJump buffer guard bytes = pushReversed buffer (jump guard (.ahead bytes)) := by intros; rfl
  /-- `pushChoice` is those two. -/
  pushChoice_eq : ∀ buffer value condition outcome bytes,
    pushChoice buffer value condition outcome bytes =
      pushOp (pushJump buffer (.when condition outcome) bytes) (.compare (.constant value)) := by
    intros; rfl

/-- The bytes that hold so many cells, keeping the stack aligned. -/
def frameSize (cells : Nat) : Nat := (cells + 3) / 4 * 16

/-- The stack that a call of the callback may take, return address included, beside the machine's
overhead. -/
def callStack : Nat := 32

/-- The most stack that a filter takes. The cells are at the top of it. -/
def stackSize (machine : Machine) (cells : Nat) (onPackets : Bool) : Nat :=
  frameSize cells + (if onPackets then callStack else 0) + machine.overhead

end Surety.Jit
