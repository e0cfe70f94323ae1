module

public import Surety.Spec.Instruction

/-! What a socket filter sees of a packet, after Linux's `net/core/filter.c`. -/

@[expose] public section

namespace Surety.Bpf

/-- A packet, however its bytes lie in memory. -/
structure Packet where
  /-- What `len` loads. In a capture it can exceed the bytes that were kept. -/
  length : UInt32
  /-- The bytes at offsets from 0. -/
  bytes : ByteArray
  /-- The bytes from the network header on; none if that header is unset. -/
  network : ByteArray
  /-- The bytes from the MAC header on; none if that header is unset. -/
  mac : ByteArray
  /-- The value of the ancillary at an offset, given A, X and how often the filter has already
  loaded `random`, so that each draw can differ. `none` stands for `ifindex` or `hatype` without a
  device. -/
  ancillary : (draws : Nat) → (offset a x : UInt32) → Option UInt32

/-- The big-endian number at `offset`, if all its bytes are there. -/
def readBigEndian (bytes : ByteArray) (size : Size) (offset : Nat) : Option UInt32 :=
  if offset + size.bytes ≤ bytes.size then
    let byte (n : Nat) := bytes[offset + n]!.toUInt32
    some <| match size with
      | .byte => byte 0
      | .half => 0x100 * byte 0 + byte 1
      | .word => 0x1000000 * byte 0 + 0x10000 * byte 1 + 0x100 * byte 2 + byte 3
  else none

/-- Loads from a packet. The offset is signed: from −0x100000 it counts from the network header,
from −0x200000 from the MAC header, and lower ones fail. -/
def Packet.load (packet : Packet) (size : Size) (offset : UInt32) : Option UInt32 :=
  if offset < 0x80000000 then readBigEndian packet.bytes size offset.toNat
  else if offset ≥ 0xfff00000 then readBigEndian packet.network size (offset - 0xfff00000).toNat
  else if offset ≥ 0xffe00000 then readBigEndian packet.mac size (offset - 0xffe00000).toNat
  else none

/-- Absolute loads from here up read an ancillary in place of the packet. -/
def ancillaryBase : UInt32 := 0xfffff000

/-- Whether an absolute load at `offset` names one of the sixteen ancillaries. -/
def isAncillary (offset : UInt32) : Bool :=
  ancillaryBase ≤ offset && offset ≤ ancillaryBase + 60 && offset % 4 == 0

/-- The ancillary that computes A xor X. -/
def ancillaryXor : UInt32 := ancillaryBase + 40

/-- The ancillary that draws a fresh random number. -/
def ancillaryRandom : UInt32 := ancillaryBase + 56

/-- How often `random` has been loaded, after one more load of the ancillary at `offset`. -/
def drawsAfter (draws : Nat) (offset : UInt32) : Nat :=
  if offset = ancillaryRandom then draws + 1 else draws

end Surety.Bpf
