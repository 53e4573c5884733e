package io.verbs4j.benchmarks;

import java.awt.Color;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.jfree.chart.ChartFactory;
import org.jfree.chart.ChartUtils;
import org.jfree.chart.JFreeChart;
import org.jfree.chart.labels.StandardCategoryItemLabelGenerator;
import org.jfree.chart.plot.CategoryPlot;
import org.jfree.chart.plot.PlotOrientation;
import org.jfree.chart.renderer.category.BarRenderer;
import org.jfree.chart.renderer.category.StandardBarPainter;
import org.jfree.data.category.DefaultCategoryDataset;

/** Draws each contest as a bar of verbs4j's figure over its rival's. */
final class Chart {
    private Chart() {}

    static void draw(List<VersusC.Contest> contests, String title, Path file) throws IOException {
        System.setProperty("java.awt.headless", "true");
        DefaultCategoryDataset ratios = new DefaultCategoryDataset();
        for (VersusC.Contest contest : contests) {
            String measure = contest.title().substring(0, contest.title().indexOf(','));
            ratios.addValue(Math.round(100 * contest.ratio()) / 100.0, "ratio", measure + " / " + contest.rival());
        }
        JFreeChart chart = ChartFactory.createBarChart(
                title,
                "",
                "ratio to the rival (latency: lower is better)",
                ratios,
                PlotOrientation.HORIZONTAL,
                false,
                false,
                false);
        CategoryPlot plot = chart.getCategoryPlot();
        plot.setBackgroundPaint(Color.WHITE);
        plot.setRangeGridlinePaint(Color.GRAY);
        plot.getRangeAxis().setUpperMargin(0.12);
        plot.getDomainAxis().setMaximumCategoryLabelWidthRatio(0.5f);
        BarRenderer bars = (BarRenderer) plot.getRenderer();
        bars.setBarPainter(new StandardBarPainter());
        bars.setSeriesPaint(0, new Color(0x3b6ea5));
        bars.setDefaultItemLabelGenerator(new StandardCategoryItemLabelGenerator());
        bars.setDefaultItemLabelsVisible(true);
        ChartUtils.saveChartAsPNG(file.toFile(), chart, 760, 300);
    }
}
