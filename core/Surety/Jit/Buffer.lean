module

/-! Byte buffers. Code grows at its front, so that part is kept reversed until the end. -/

@[expose] public section

namespace Surety.Jit

/-- Appends the bytes. -/
def pushAll (buffer : ByteArray) : @& List UInt8 → ByteArray
  | [] => buffer
  | byte :: rest => pushAll (buffer.push byte) rest

/-- Appends the bytes, last first. -/
def pushReversed (buffer : ByteArray) : @& List UInt8 → ByteArray
  | [] => buffer
  -- Without this case Lean's compiler borrows the buffer, and so copies it on every call.
  | [byte] => buffer.push byte
  | byte :: rest => (pushReversed buffer rest).push byte

theorem size_pushReversed (buffer : ByteArray) (bytes : List UInt8) :
    (pushReversed buffer bytes).size = buffer.size + bytes.length := by
  fun_induction pushReversed <;> simp [*, Nat.add_assoc]

/-- Appends the first `count` bytes of `source`, last first. -/
def appendReversed (buffer : ByteArray) (source : @& ByteArray) : (count : Nat) → ByteArray
  | 0 => buffer
  | count + 1 => appendReversed (buffer.push source[count]!) source count

end Surety.Jit
