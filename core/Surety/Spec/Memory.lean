module

/-! Byte-addressed, little-endian memory, of which native code is granted only a part. -/

@[expose] public section

namespace Surety

/-- The contents of memory, and what the running code may do with each byte. -/
structure Memory where
  /-- The byte at each address. -/
  byte : UInt64 → UInt8
  /-- Whether the code may load the byte. -/
  readable : UInt64 → Bool
  /-- Whether it may store to it. -/
  writable : UInt64 → Bool
  /-- Whether it may fetch it as part of an instruction. -/
  executable : UInt64 → Bool

namespace Memory

/-- The number in the `count` bytes at `address`, at most eight. `none` is a fault. -/
def load (memory : Memory) (address : UInt64) : (count : Nat) → Option UInt64
  | 0 => some 0
  | count + 1 =>
    if memory.readable address then
      (memory.load (address + 1) count).map fun rest =>
        (memory.byte address).toUInt64 + 0x100 * rest
    else none

/-- Stores the low `count` bytes of `value` at `address`. `none` is a fault. -/
def store (memory : Memory) (address value : UInt64) : (count : Nat) → Option Memory
  | 0 => some memory
  | count + 1 =>
    if memory.writable address then
      let byte other := if other == address then value.toUInt8 else memory.byte other
      { memory with byte }.store (address + 1) (value / 0x100) count
    else none

/-- Up to `count` bytes of code from `address`, as far as they are executable. -/
def fetch (memory : Memory) (address : UInt64) : (count : Nat) → List UInt8
  | 0 => []
  | count + 1 =>
    if memory.executable address then memory.byte address :: memory.fetch (address + 1) count
    else []

end Memory

end Surety
