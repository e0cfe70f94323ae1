module

public import Surety.Spec.Call
public import Surety.Spec.Memory

/-! The size of a machine's words, the order of their bytes, and the fields of an instruction. -/

@[expose] public section

namespace Surety

/-- How wide a machine's registers and addresses are. Either kind is held in 64 bits. -/
inductive WordSize
  /-- 32 bits. -/ | bits32
  /-- 64 bits. -/ | bits64
  deriving DecidableEq

/-- The size in bytes. -/
def WordSize.bytes : WordSize → Nat
  | .bits32 => 4
  | .bits64 => 8

/-- Keeps the bits that fit in a word. -/
def WordSize.wrap (value : UInt64) : WordSize → UInt64
  | .bits32 => value.toUInt32.toUInt64
  | .bits64 => value

/-- The `count` bytes of a number, least significant first. -/
def bytesOf (value : Nat) : (count : Nat) → List UInt8
  | 0 => []
  | count + 1 => .ofNat value :: bytesOf (value / 0x100) count

/-- The number that has these bytes, least significant first. -/
def valueOf : List UInt8 → UInt64
  | [] => 0
  | byte :: rest => byte.toUInt64 + 0x100 * valueOf rest

/-- Byte `index` of a value, from the least significant. -/
def byteOf (value : UInt32) (index : Nat) : UInt8 := .ofNat (value.toNat / 0x100 ^ index)

/-- The 64-bit number that two 32-bit registers hold. -/
def joinHalves (high low : UInt32) : UInt64 := 0x100000000 * high.toUInt64 + low.toUInt64

/-- Turns round the low `count` bytes, and drops the others. -/
def reverseBytes (value : UInt64) (count : Nat) : UInt64 :=
  valueOf (bytesOf value.toNat count).reverse

namespace ByteOrder

/-- Puts the parts of a number, given least significant first, in the order that memory has. -/
def arrange {α : Type} (parts : List α) : ByteOrder → List α
  | .little => parts
  | .big => parts.reverse

/-- The number that these bytes of memory hold. -/
def word (b₀ b₁ b₂ b₃ : UInt8) : ByteOrder → UInt32
  | .little => littleEndian b₀ b₁ b₂ b₃
  | .big => littleEndian b₃ b₂ b₁ b₀

/-- The same for two bytes. -/
def half (b₀ b₁ : UInt8) : ByteOrder → UInt16
  | .little => b₀.toUInt16 + 0x100 * b₁.toUInt16
  | .big => b₁.toUInt16 + 0x100 * b₀.toUInt16

end ByteOrder

namespace Memory

/-- `load`, in either byte order. -/
def loadIn (memory : Memory) (order : ByteOrder) (address : UInt64) (count : Nat) : Option UInt64 :=
  match order with
  | .little => memory.load address count
  | .big => (memory.load address count).map (reverseBytes · count)

/-- `store`, in either byte order. -/
def storeIn (memory : Memory) (order : ByteOrder) (address value : UInt64) (count : Nat) :
    Option Memory :=
  match order with
  | .little => memory.store address value count
  | .big => memory.store address (reverseBytes value count) count

/-- `loadIn`, on a 32-bit machine. An access does not wrap around, so it faults at the top. -/
def load32 (memory : Memory) (order : ByteOrder) (address : UInt32) (count : Nat) : Option UInt32 :=
  (memory.loadIn order address.toUInt64 count).map (·.toUInt32)

/-- Stores a word on a 32-bit machine. -/
def store32 (memory : Memory) (order : ByteOrder) (address value : UInt32) : Option Memory :=
  memory.storeIn order address.toUInt64 value.toUInt64 4

end Memory

/-- The little-endian word at the start of some bytes. -/
@[inline] def firstWord : List UInt8 → Option Nat
  | b₀ :: b₁ :: b₂ :: b₃ :: _ =>
    some (b₀.toNat + 0x100 * b₁.toNat + 0x10000 * b₂.toNat + 0x1000000 * b₃.toNat)
  | _ => none

/-- Bits `high` down to `low` of an instruction word. Bit 0 is the least significant. -/
@[inline] def bits (word high low : Nat) : Nat := word / 2 ^ low % 2 ^ (high + 1 - low)

/-- The same bits in two's complement. -/
@[inline] def signedBits (word high low : Nat) : Int :=
  bits word high low - 2 ^ (high + 1 - low) * bits word high high

end Surety
