from . import analysis_files as analysis_files
from . import data_figures as data_figures
from . import group_figures as group_figures
from . import hand_figure as hand_figure
from . import measure_figures as measure_figures
from . import model_figures as model_figures
from . import posterior_figure as posterior_figure
from . import threshold_figures as threshold_figures
