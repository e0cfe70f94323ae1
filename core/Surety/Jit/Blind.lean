module

public import Surety.Jit.Layout

/-!
Constant blinding, against JIT spraying. Layout never sees a blinded constant: it leaves a hole,
which is filled last with the constant xor a key, and with the key.
-/

@[expose] public section

namespace Surety.Jit

/-- A permutation of 32-bit numbers in which each bit affects all. -/
def scramble (value : UInt32) : UInt32 :=
  let fold (value : UInt32) := value ^^^ value >>> 16
  fold (fold (fold value * 0x85ebca6b) * 0xc2b2ae35)

/-- The key for the constant with this number. With a uniformly random seed, each key is uniformly
random. It is no cipher: whoever can read the code can read the keys in it anyway. -/
def key (seed : UInt64) (index : Nat) : UInt32 :=
  scramble (seed.toUInt32 + .ofNat index) ^^^ (seed >>> 32).toUInt32

/-- The bytes before the origin, with the holes filled. -/
def Layout.fill (layout : Layout) (backend : Backend) (secrets : Nat → UInt32) (seed : UInt64) :
    ByteArray :=
  let front := appendReversed (.emptyWithCapacity layout.size) layout.front layout.front.size
  layout.pieces.foldl (init := front) fun code ⟨index, reversed⟩ =>
    let code := pushAll code (backend.loadMasked (secrets index ^^^ key seed index))
    appendReversed (pushAll code (backend.unmask (key seed index))) reversed reversed.size

end Surety.Jit
