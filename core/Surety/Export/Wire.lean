module

public import Surety.Spec.Call

/-!
Requests and replies cross to Rust as little-endian 32-bit words. A list is its length, then its
members. `crates/surety-core/src/wire.rs` is the other end.
-/

public section

namespace Surety.Export

/-- Reads a request from a byte offset, and fails on a malformed one. -/
abbrev Reader := ReaderT ByteArray (StateT Nat Option)

namespace Reader

/-- One word. -/
@[inline] def word : Reader UInt32 := fun request start =>
  if h : start + 3 < request.size then
    some (littleEndian request[start] request[start + 1] request[start + 2] request[start + 3],
      start + 4)
  else none

/-- Two words, the low one first. -/
def long : Reader UInt64 := do
  return (← word).toUInt64 + 0x100000000 * (← word).toUInt64

/-- The member of `choices` that a word counts to. -/
@[inline] def oneOf {α : Type} (choices : List α) : Reader α := do
  choices[(← word).toNat]?

/-- A word that is 0 or 1. -/
def flag : Reader Bool := oneOf [false, true]

/-- A byte order. -/
def byteOrder : Reader ByteOrder := oneOf [.little, .big]

/-- A length, then that many members. -/
@[specialize] def list {α : Type} (member : Reader α) : Reader (List α) := do
  loop [] (← word).toNat
where
  /-- Reads the members that remain. -/
  @[specialize] loop (reversed : List α) : Nat → Reader (List α)
    | 0 => pure reversed.reverse
    | remaining + 1 => do loop ((← member) :: reversed) remaining

/-- A length, then that many bytes. -/
def bytes : Reader ByteArray := do
  let length := (← word).toNat
  let start ← getModify (· + length)
  guard (start + length ≤ (← read).size)
  return (← read).extract start (start + length)

/-- The bytes of a `struct seccomp_data`. -/
def call : Reader Call := do
  let data := (← bytes).data
  if h : data.size = 64 then return ⟨⟨data, h⟩⟩ else failure

end Reader

/-- Adds a word to a reply. -/
def pushWord (bytes : ByteArray) (word : UInt32) : ByteArray :=
  bytes.push word.toUInt8 |>.push (word >>> 8).toUInt8 |>.push (word >>> 16).toUInt8
    |>.push (word >>> 24).toUInt8

/-- The bytes of a reply. -/
def reply (words : List UInt32) : ByteArray := words.foldl pushWord .empty

/-- The words of a list. -/
def listWords {α : Type} (members : List α) (words : α → List UInt32) : List UInt32 :=
  members.length.toUInt32 :: members.flatMap words

end Surety.Export
