package io.verbs4j.cli.run;

import io.verbs4j.cli.common.CommandFailure;
import io.verbs4j.cli.measure.Settings;
import java.util.List;
import java.util.Map;

/** A process's place among those that a launcher has started. */
public record MeshPlace(int rank, int ranks) {
    /** The variables of the rank and the size: Open MPI's, those of MPICH and Intel MPI, MVAPICH's, and Slurm's. Slurm comes last, since an mpirun inside a job inherits its variables. */
    private static final List<List<String>> VARIABLES = List.of(
            List.of("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
            List.of("PMI_RANK", "PMI_SIZE"),
            List.of("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
            List.of("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
            List.of("SLURM_PROCID", "SLURM_NTASKS"));

    public MeshPlace {
        Settings.within("the number of ranks", ranks, 2, Plan.MAX_RANKS);
        Settings.within("the rank", rank, 0, ranks - 1);
    }

    public static MeshPlace of(Map<String, String> environment) {
        List<String> names = VARIABLES.stream()
                .filter(environment.keySet()::containsAll)
                .findFirst()
                .orElseThrow(() -> CommandFailure.usage("--mesh needs a launcher, such as `mpirun -n 8` or `srun`:"
                        + " none of OMPI_COMM_WORLD_RANK, PMI_RANK and SLURM_PROCID is set, with its size"));
        List<String> values = names.stream()
                .map(name -> environment.getOrDefault(name, "").strip())
                .toList();
        try {
            return new MeshPlace(Integer.parseInt(values.get(0)), Integer.parseInt(values.get(1)));
        } catch (IllegalArgumentException e) {
            throw CommandFailure.usage("the launcher's " + names + " are " + values + "; a mesh has from 2 to "
                    + Plan.MAX_RANKS + " ranks, numbered from 0");
        }
    }
}
