// SPDX-License-Identifier: MIT OR Apache-2.0

#include "Stores.h"

#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/Support/Regex.h"

#include <optional>

using namespace llvm;

namespace surety {

/// If some statement writes the operand, whether it does so through GS.
static std::optional<bool> writtenBy(StringRef Text, unsigned Number) {
  static const Regex OnlyReads(
      "(^|[^a-z])(cmp[bwlq]?|test[bwlq]?|bt[wlq]?|push[wq]?|prefetch[a-z0-9]*|"
      "clflush[a-z]*|clwb|verw|l[gi]dt|fildl|f?x?rstor[a-z0-9]*)[[:space:]]");
  const std::string Name = std::to_string(Number);
  // The destination comes last, but for an exchange.
  const std::string Operand = "(%gs:)?[$](" + Name + "|[{]" + Name + "(:[a-zA-Z])?[}])";
  const Regex Last(Operand + "[[:space:]]*$");
  const Regex Exchanged("xchg[bwlq]?[[:space:]]+" + Operand + "[[:space:]]*,");
  while (!Text.empty()) {
    const StringRef Statement = Text.take_front(Text.find_first_of(";\n"));
    Text = Text.substr(Statement.size() + 1);
    SmallVector<StringRef, 4> Groups;
    if ((Last.match(Statement, &Groups) && !OnlyReads.match(Statement)) ||
        Exchanged.match(Statement, &Groups))
      return !Groups[1].empty();
  }
  return std::nullopt;
}

static SmallVector<Address, 2> storedByAssembly(const MachineInstr &Assembly) {
  const StringRef Text = Assembly.getOperand(InlineAsm::MIOp_AsmString).getSymbolName();
  SmallVector<Address, 2> Addresses;
  unsigned At = InlineAsm::MIOp_FirstOperand;
  for (unsigned Number = 0; At < Assembly.getNumOperands() && Assembly.getOperand(At).isImm();
       ++Number) {
    const InlineAsm::Flag Group(Assembly.getOperand(At).getImm());
    if (Group.isMemKind() && Group.getNumOperandRegisters() == AddressSize)
      if (const std::optional<bool> IsPerCpu = writtenBy(Text, Number))
        Addresses.push_back({At + 1, *IsPerCpu});
    At += 1 + Group.getNumOperandRegisters();
  }
  return Addresses;
}

SmallVector<Address, 2> storedAddresses(const MachineInstr &Instruction) {
  if (Instruction.isInlineAsm())
    return storedByAssembly(Instruction);
  const TargetInstrInfo &Info = *Instruction.getMF()->getSubtarget().getInstrInfo();
  // These store to the stack, and only read their operand.
  if (!Instruction.mayStore() || Instruction.isCall() ||
      Info.getName(Instruction.getOpcode()).starts_with("PUSH"))
    return {};
  for (const auto [First, Operand] : enumerate(Instruction.getDesc().operands()))
    if (Operand.OperandType == MCOI::OPERAND_MEMORY &&
        First + AddressSize <= Instruction.getNumExplicitOperands())
      return {{static_cast<unsigned>(First),
               Instruction.getOperand(First + Segment).getReg().isValid()}};
  return {};
}

} // namespace surety
