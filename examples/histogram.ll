; Adds to counts[v] how many of the n bytes have the value v. Workgroups have 256 work-items, one for each value.
;
; Each workgroup counts in LDS first, so that it makes only one global atomic for each value that it saw.
@bins = internal addrspace(3) global [256 x i32] poison

define amdgpu_kernel void @histogram(ptr addrspace(1) noalias %counts, ptr addrspace(1) noalias readonly %bytes, i32 %n,
                                     i32 %work_items) #0 {
entry:
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %own.bin = getelementptr inbounds i32, ptr addrspace(3) @bins, i32 %item
  store i32 0, ptr addrspace(3) %own.bin
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %group.start = shl nuw i32 %group, 8
  %first = add nuw i32 %group.start, %item
  %has.work = icmp ult i32 %first, %n
  br i1 %has.work, label %loop, label %merge

loop:
  %i = phi i32 [ %first, %entry ], [ %i.next, %loop ]
  %index = zext i32 %i to i64
  %byte.address = getelementptr inbounds i8, ptr addrspace(1) %bytes, i64 %index
  %byte = load i8, ptr addrspace(1) %byte.address
  %value = zext i8 %byte to i32
  %bin = getelementptr inbounds i32, ptr addrspace(3) @bins, i32 %value
  %before = atomicrmw add ptr addrspace(3) %bin, i32 1 syncscope("workgroup") monotonic
  %i.next = add nuw i32 %i, %work_items
  %again = icmp ult i32 %i.next, %n
  br i1 %again, label %loop, label %merge

merge:
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %count = load i32, ptr addrspace(3) %own.bin
  %was.seen = icmp ne i32 %count, 0
  br i1 %was.seen, label %publish, label %done

publish:
  %count.address = getelementptr inbounds i32, ptr addrspace(1) %counts, i32 %item
  %earlier = atomicrmw add ptr addrspace(1) %count.address, i32 %count syncscope("agent") monotonic
  br label %done

done:
  ret void
}

attributes #0 = { nounwind "amdgpu-flat-work-group-size"="256,256" }
