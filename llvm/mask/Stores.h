// SPDX-License-Identifier: MIT OR Apache-2.0
// Finds the addresses that an x86-64 instruction stores to.

#ifndef SURETY_STORES_H
#define SURETY_STORES_H

#include "llvm/ADT/SmallVector.h"
#include "llvm/CodeGen/MachineInstr.h"

namespace surety {

/// Five operands of an instruction: base, scale, index, displacement and segment.
struct Address {
  unsigned First;
  /// Whether it is an offset from GS.
  bool IsPerCpu;
};

enum AddressPart : uint8_t { Base, Scale, Index, Displacement, Segment, AddressSize };

/// Inline assembly is judged by its text. The audit of the finished kernel finds what that misses.
llvm::SmallVector<Address, 2> storedAddresses(const llvm::MachineInstr &Instruction);

} // namespace surety

#endif
