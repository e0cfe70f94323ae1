module

public import Surety.Export.Wire
public import Surety.Hive.Check

/-! Checks an isolated program's code for Rust. -/

public section

namespace Surety.Export

/-- The number of helpers, the size of the fields, the entries and the code. 0 if it is accepted;
else 1, the index of an instruction and its flaw. -/
def checkIsolated : Reader ByteArray := do
  let (helpers, fields) := ((← Reader.word).toNat, (← Reader.word).toNat)
  let entries ← Reader.list (UInt32.toNat <$> Reader.word)
  match Hive.Program.flaw { helpers, fields, entries, code := ← Reader.bytes } with
  | none => return reply [0]
  | some (index, flaw) => return reply [1, index.toUInt32, flaw.ctorIdx.toUInt32]

end Surety.Export
